// SPDX-License-Identifier: Apache-2.0
#include "lib/perf/accelerator.h"

#include "lib/perf/failure.h"

namespace ualink::perf {

const char* NextStep(const Error& error) {
  switch (-error.result()) {
    case ENXIO:
      return "; 'grep . /sys/class/ualink/*/accel_id' lists those that it has";
    case ENOTUNIQ:
    case ENOTTY:
      return "; name one of /dev/ualink*";
    case EPERM:
      return "; check the owner and mode of /dev/ualink*";
    case ENETDOWN:
      return "; put it in one with 'ualctl vpod create'";
    case EHOSTUNREACH:
      return "; see 'ualctl vpod list'";
    case ETIMEDOUT:
      return "; check the links with 'ualctl status'";
    case ENOENT:
      return "; check that its exporter still runs";
    default:
      return "";
  }
}

namespace {

Device OpenDevice(const std::string& name, const char* if_absent) try {
  return name.starts_with('/') ? Device(name) : Device(static_cast<uint32_t>(std::stoul(name)));
} catch (const Error& error) {
  throw Failure("accelerator {}: {}{}{}", name, error.what(), NextStep(error),
                error.result() == -ENXIO ? if_absent : "");
}

}  // namespace

Accelerator::Accelerator(const std::string& id_or_path, const char* if_absent)
    : name(id_or_path), device(OpenDevice(name, if_absent)) {}

Window Accelerator::Export(size_t length, uint32_t rights) const try {
  return Window(device, length, rights);
} catch (const Error& error) {
  throw Failure("accelerator {} cannot export {} bytes: {}{}", name, length, error.what(),
                NextStep(error));
}

Import Accelerator::Open(Handle handle, double timeout_seconds) const try {
  return Import(device, handle, static_cast<uint64_t>(timeout_seconds * 1e9));
} catch (const Error& error) {
  throw Failure("accelerator {} cannot import from accelerator {}: {}{}", name,
                ualink_handle_exporter(handle),
                error.result() == -ENETDOWN ? "the importer is in no vPod" : error.what(),
                NextStep(error));
}

}  // namespace ualink::perf
