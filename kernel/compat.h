/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between kernels. Kbuild includes this ahead of each source file,
 * so the rest of the driver is written for the newest kernel alone. probes.c finds
 * the HAVE_ macros; the versions in the comments are those of the mainline kernel.
 */
#ifndef _UALINK_COMPAT_H
#define _UALINK_COMPAT_H

#include <linux/version.h>

#include "probed.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "The UALink driver needs Linux 6.1 or later"
#endif

#ifndef HAVE_VM_FLAGS_SET			/* before 6.3 */
#include <linux/mm.h>

static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}

static inline void vm_flags_clear(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifndef HAVE_GENL_INFO_DUMP			/* before 6.6 */
/* Only ->attrs is used, which the older structure has too. */
#define genl_info_dump(cb) genl_dumpit_info(cb)
#endif

#ifndef HAVE_EVENTFD_SIGNAL_WITHOUT_COUNT	/* before 6.8 */
#include <linux/eventfd.h>

#define eventfd_signal(ctx) eventfd_signal(ctx, 1)
#endif

#ifdef HAVE_LINUX_UNALIGNED_H
#include <linux/unaligned.h>
#else						/* before 6.12 */
#include <asm/unaligned.h>
#endif

#ifndef HAVE_HRTIMER_SETUP			/* before 6.13 */
#include <linux/hrtimer.h>

static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_SYSTEM_DFL_WQ			/* before 6.17 */
#define system_dfl_wq system_unbound_wq
#endif

#ifdef HAVE_BLAKE2S_OUTPUT_FIRST		/* before 6.19 */
#include <crypto/blake2s.h>

#define blake2s(key, keylen, in, inlen, out, outlen) blake2s(out, in, key, outlen, inlen, keylen)
#endif

/*
 * Before 6.15, a softirq on x86 can find the vector registers in use. The AES-NI code for
 * GCM is therefore offered only inside an asynchronous wrapper, and one who asks for a
 * synchronous transform gets GHASH by tables, which is slow and leaks through the cache.
 * So take the code without its wrapper, and check for the registers as the wrapper does.
 */
#if defined(CONFIG_X86) && IS_ENABLED(CONFIG_CRYPTO_SIMD)
#include <asm/fpu/api.h>

#define ualink_alloc_gcm() ({								\
	struct crypto_aead *bare;							\
											\
	bare = crypto_alloc_aead("__gcm(aes)", CRYPTO_ALG_INTERNAL,			\
				 CRYPTO_ALG_INTERNAL | CRYPTO_ALG_ASYNC | CRYPTO_NOLOAD); \
	IS_ERR(bare) ? crypto_alloc_aead("gcm(aes)", 0, CRYPTO_ALG_ASYNC) : bare;	\
})
#define ualink_gcm_usable() irq_fpu_usable()
#else
#define ualink_alloc_gcm() crypto_alloc_aead("gcm(aes)", 0, CRYPTO_ALG_ASYNC)
#define ualink_gcm_usable() true
#endif

#endif /* _UALINK_COMPAT_H */
