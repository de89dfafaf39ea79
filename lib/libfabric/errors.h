// SPDX-License-Identifier: Apache-2.0
// From libualink's results to libfabric's error numbers, and to the user's terminal.
#pragma once

#include <rdma/fi_errno.h>

#include <new>
#include <string>
#include <ualink/ualink.hpp>

namespace ualink::ofi {

// The positive FI_E* number of a result; 0 for success.
int ErrnoOf(int result);

// Writes to standard error: MPI libraries pass on no more than a number.
void Complain(const std::string& what);
// Adds the cause, and the limit to raise if it is one.
void Complain(const std::string& what, int result);

// Turns a system call's failure into an Error.
int CheckSystemCall(int returned);

// No exception may reach libfabric's caller.
template <typename Body>
auto Catch(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const Error& error) {
    return -ErrnoOf(error.result());
  } catch (const std::bad_alloc&) {
    return -FI_ENOMEM;
  }
}

}  // namespace ualink::ofi
