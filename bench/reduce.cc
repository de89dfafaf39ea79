// SPDX-License-Identifier: Apache-2.0
// Usage: bench_reduce [INPUTS]
//
// How fast a sum reads 16 MiB, as 8 inputs unless told, beside a memcpy of the same bytes. Prints
// NAME UNIT ours|peer VALUE.
#include <fmt/core.h>

#include <cstring>
#include <ctime>
#include <vector>

#include "lib/arithmetic/arithmetic.h"

namespace {

constexpr size_t kBytes = 16 << 20;
constexpr int kRepeats = 200;

// For a second of CPU, so that other work on the machine matters less.
template <typename Work>
double GigabytesPerSecond(Work work) {
  work();
  const std::clock_t began = std::clock();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    work();
    asm volatile("" ::: "memory");
  }
  return kBytes / 1e9 * kRepeats * CLOCKS_PER_SEC / double(std::clock() - began);
}

}  // namespace

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 8;
  if (count < 1 || count > 1024) {
    fmt::print(stderr, "bench_reduce: give 1 to 1024 inputs\n");
    return 2;
  }
  // As FP32 or as BF16, every element is near 1.
  const std::vector<uint16_t> input(kBytes / 2, 0x3f81);
  std::vector<uint16_t> output(kBytes / 2);
  std::vector<const void*> inputs;
  for (int index = 0; index < count; ++index)
    inputs.push_back(&input[input.size() / count * index]);

  for (const ualink_datatype type : {UALINK_FLOAT32, UALINK_BFLOAT16}) {
    const char* name = type == UALINK_FLOAT32 ? "native_reduce" : "native_reduce_bf16";
    const size_t elements = kBytes / count / ualink_datatype_size(type);
    fmt::print("{} GB/s ours {}\n", name, GigabytesPerSecond([&] {
                 ualink_combine(output.data(), inputs.data(), count, elements, type, UALINK_SUM);
               }));
    fmt::print("{} GB/s peer {}\n", name,
               GigabytesPerSecond([&] { memcpy(output.data(), input.data(), kBytes); }));
  }
}
