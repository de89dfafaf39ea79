/* SPDX-License-Identifier: Apache-2.0 */
/* The header's inline functions, as symbols of the library. */
#define UALINK_INLINE
#include <ualink/ualink.h>
