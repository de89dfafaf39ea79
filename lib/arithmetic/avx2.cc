// SPDX-License-Identifier: Apache-2.0
// Compiled with AVX2 and F16C.
#include "lib/arithmetic/kernels.h"

namespace ualink::arithmetic {

Kernel FindAvx2Kernel(unsigned type, unsigned op) { return FindKernel(type, op); }

}  // namespace ualink::arithmetic
