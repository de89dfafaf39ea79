/* SPDX-License-Identifier: GPL-2.0-only */
/* The fuzzer's module parameters. */
#ifndef _UALINK_ETH_KNOBS_TEST_H
#define _UALINK_ETH_KNOBS_TEST_H

extern unsigned int ueth_fuzz_parts;
extern unsigned int ueth_fuzz_seed;

#endif /* _UALINK_ETH_KNOBS_TEST_H */
