// SPDX-License-Identifier: GPL-2.0-only
/*
 * The fuzzer's parameters. They are a module of their own, because Linux 6.1 runs a
 * module's suites before it reads its parameters.
 */

#include <linux/module.h>

#include "knobs_test.h"

unsigned int ueth_fuzz_parts = 2;
EXPORT_SYMBOL_GPL(ueth_fuzz_parts);
module_param_named(parts, ueth_fuzz_parts, uint, 0);
MODULE_PARM_DESC(parts, "Runs of the fuzzer, each until 5000 frames were malformed");

unsigned int ueth_fuzz_seed = 1;
EXPORT_SYMBOL_GPL(ueth_fuzz_seed);
module_param_named(seed, ueth_fuzz_seed, uint, 0);
MODULE_PARM_DESC(seed, "The fuzzer's seed");

MODULE_DESCRIPTION("Parameters of the UALink Ethernet provider's fuzzer");
MODULE_LICENSE("GPL");
