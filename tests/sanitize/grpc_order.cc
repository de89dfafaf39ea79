// SPDX-License-Identifier: Apache-2.0
// Linked into the programs that ThreadSanitizer checks, which cannot see that an answer comes after
// its request. Here each operation that gRPC ends comes after all that it has been given. That may
// hide a race between two threads that both call gRPC meanwhile.
#include <dlfcn.h>
#include <grpc/grpc.h>

extern "C" void __tsan_acquire(void* address) __attribute__((weak));
extern "C" void __tsan_release(void* address) __attribute__((weak));

namespace {

char order;

template <auto* kOurs, typename... Arguments>
auto CallInOrder(const char* name, Arguments... arguments) {
  static const auto real = reinterpret_cast<decltype(kOurs)>(dlsym(RTLD_NEXT, name));
  __tsan_release(&order);
  const auto result = real(arguments...);
  __tsan_acquire(&order);
  return result;
}

}  // namespace

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* operations, size_t count,
                                      void* tag, void* reserved) {
  return CallInOrder<grpc_call_start_batch>(__func__, call, operations, count, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue, gpr_timespec deadline,
                                      void* reserved) {
  return CallInOrder<grpc_completion_queue_next>(__func__, queue, deadline, reserved);
}

grpc_event grpc_completion_queue_pluck(grpc_completion_queue* queue, void* tag,
                                       gpr_timespec deadline, void* reserved) {
  return CallInOrder<grpc_completion_queue_pluck>(__func__, queue, tag, deadline, reserved);
}
