/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The arithmetic of a reduction. Hosts and switches both use it, and so get the same bits.
 *
 * Inputs are combined in their order. Integers wrap. Floats round to nearest even and keep their
 * subnormals, whatever mode the caller has set; 16-bit floats are combined in FP32 and rounded
 * once. For min and max a NaN wins, and -0 is less than +0. Every NaN that comes out is the
 * positive quiet one with no payload.
 */
#pragma once

#include <linux/ualink.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Combines `input_count` arrays of `elements` each. No pointer need be aligned. The output may be
 * one of the inputs, but may not overlap one otherwise. Returns 0, or -EINVAL for an unknown type
 * or operation, or no inputs.
 */
int ualink_combine(void* output, const void* const* inputs, size_t input_count, size_t elements,
                   unsigned type, unsigned op);

/* The same with only the instructions that every CPU of this architecture has. */
int ualink_combine_baseline(void* output, const void* const* inputs, size_t input_count,
                            size_t elements, unsigned type, unsigned op);

#ifdef __cplusplus
}
#endif
