// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the kernel offers, found by compiling against it: distributions backport
 * features, so version numbers do not tell. Kbuild compiles each section alone, and
 * defines HAVE_NAME in probed.h if that succeeds. None of this is linked.
 */

#include <linux/build_bug.h>
#include <linux/types.h>

#ifdef PROBE_VM_FLAGS_SET
#include <linux/mm.h>
void *probe = vm_flags_set;
#endif

#ifdef PROBE_GENL_INFO_DUMP
#include <net/genetlink.h>
void *probe = genl_info_dump;
#endif

#ifdef PROBE_EVENTFD_SIGNAL_WITHOUT_COUNT
#include <linux/eventfd.h>
static_assert(__same_type(eventfd_signal, void (struct eventfd_ctx *)));
#endif

#ifdef PROBE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *probe = hrtimer_setup;
#endif

#ifdef PROBE_SYSTEM_DFL_WQ
#include <linux/workqueue.h>
static_assert(sizeof(system_dfl_wq));
#endif

#ifdef PROBE_BLAKE2S_OUTPUT_FIRST
#include <crypto/blake2s.h>
static_assert(__same_type(blake2s, void (u8 *, const u8 *, const u8 *, size_t, size_t, size_t)));
#endif
