// SPDX-License-Identifier: Apache-2.0
#include "lib/arithmetic/arithmetic.h"

#include <cerrno>

#include "lib/arithmetic/kernels.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace ualink::arithmetic {
namespace {

// While it lives, floats round to nearest, keep their subnormals and raise no trap.
class DefaultFloatMode {
 public:
#ifdef __x86_64__
  // fesetenv() would also load the x87's state, which takes longer than a small reduction.
  DefaultFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatMode() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultFloatMode() {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { fesetenv(&saved_); }

 private:
  fenv_t saved_;
#endif
};

Kernel FindFastestKernel(unsigned type, unsigned op) {
#ifdef __x86_64__
  // Every CPU with AVX2 and FMA has F16C, for which not every compiler can ask.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return FindAvx2Kernel(type, op);
  }
#endif
  return FindKernel(type, op);
}

int Run(Kernel kernel, void* output, const void* const* inputs, size_t input_count, size_t length) {
  if (!kernel || input_count == 0) return -EINVAL;
  const DefaultFloatMode mode;
  kernel(static_cast<char*>(output), inputs, input_count, length);
  return 0;
}

}  // namespace
}  // namespace ualink::arithmetic

int ualink_combine(void* output, const void* const* inputs, size_t input_count, size_t elements,
                   unsigned type, unsigned op) {
  using namespace ualink::arithmetic;
  return Run(FindFastestKernel(type, op), output, inputs, input_count,
             elements * ualink_datatype_size(type));
}

int ualink_combine_baseline(void* output, const void* const* inputs, size_t input_count,
                            size_t elements, unsigned type, unsigned op) {
  using namespace ualink::arithmetic;
  return Run(FindKernel(type, op), output, inputs, input_count,
             elements * ualink_datatype_size(type));
}
