// SPDX-License-Identifier: Apache-2.0
// Move-only owners for the objects of <ualink/ualink.h>, which documents each call. A failure
// throws ualink::Error. Needs C++20.
#pragma once

#include <ualink/ualink.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace ualink {

using Handle = ualink_handle;

class Error : public std::runtime_error {
 public:
  explicit Error(int result) : Error(result, ualink_strerror(result)) {}
  Error(int result, const char* text) : std::runtime_error(text), result_(result) {}

  int result() const { return result_; }
  bool outcome_unknown() const { return ualink_result_unknown(result_); }

 private:
  int result_;
};

namespace detail {

inline void Check(int result) {
  if (result != 0) throw Error(result);
}

// A wait that timed out or was interrupted has not failed.
inline bool Waited(int result) {
  if (result != -ETIMEDOUT && result != -EINTR) Check(result);
  return result == 0;
}

template <typename T, void (*Close)(T*), int (*Fd)(const T*)>
class Owner {
 public:
  T* get() const { return object_.get(); }
  int fd() const { return Fd(get()); }

 protected:
  template <typename Make, typename... Args>
  explicit Owner(Make* make, Args... args) {
    T* object = nullptr;
    Check(make(args..., &object));
    object_.reset(object);
  }

 private:
  struct Closer {
    void operator()(T* object) const { Close(object); }
  };
  std::unique_ptr<T, Closer> object_;
};

}  // namespace detail

inline std::string FormatHandle(Handle handle) {
  char text[UALINK_HANDLE_TEXT_SIZE];
  ualink_handle_format(handle, text);
  return text;
}

inline std::optional<Handle> ParseHandle(const std::string& text) {
  Handle handle;
  if (ualink_handle_parse(text.c_str(), &handle) != 0) return std::nullopt;
  return handle;
}

inline std::vector<ualink_device_entry> ListDevices() {
  ualink_device_entry* list = nullptr;
  size_t count = 0;
  detail::Check(ualink_device_list(&list, &count));
  const std::unique_ptr<void, void (*)(void*)> owner(list, std::free);
  return {list, list + count};
}

// Selects the constructors that pin memory which need not be writable.
struct ReadOnly {};

class Device : public detail::Owner<ualink_device, ualink_device_close, ualink_device_fd> {
 public:
  explicit Device(uint32_t accel_id) : Owner(ualink_device_open_id, accel_id) {}
  explicit Device(const std::string& path) : Owner(ualink_device_open, path.c_str()) {}

  ualink_query Query() const {
    ualink_query query;
    detail::Check(ualink_device_query(get(), &query, sizeof(query)));
    return query;
  }
};

class Window : public detail::Owner<ualink_window, ualink_window_close, ualink_window_fd> {
 public:
  Window(const Device& device, size_t length, uint32_t rights = UALINK_RIGHTS_ALL)
      : Owner(ualink_window_create, device.get(), nullptr, length, rights) {}
  Window(const Device& device, std::span<std::byte> memory, uint32_t rights = UALINK_RIGHTS_ALL)
      : Owner(ualink_window_create, device.get(), memory.data(), memory.size(), rights) {}
  Window(const Device& device, ReadOnly, std::span<const std::byte> memory)
      : Owner(ualink_window_create_read_only, device.get(), memory.data(), memory.size()) {}

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(ualink_window_data(get())), ualink_window_length(get())};
  }
  Handle handle() const { return ualink_window_handle(get()); }
  void Revoke() { detail::Check(ualink_window_revoke(get())); }
  void Wake() { detail::Check(ualink_window_wake(get())); }
  void Arm() { detail::Check(ualink_window_arm(get())); }
  bool PinsAreCurrent(uint64_t offset, uint64_t length) const {
    return ualink_window_check_pins(get(), offset, length) == 0;
  }

  // The word; nothing after a timeout or a signal.
  std::optional<uint64_t> Wait(uint64_t offset, uint32_t width, uint64_t expected,
                               uint64_t timeout_ns = UALINK_FOREVER) {
    uint64_t value = 0;
    int result = ualink_window_wait(get(), offset, width, expected, timeout_ns, &value);
    return detail::Waited(result) ? std::optional(value) : std::nullopt;
  }

  std::optional<uint64_t> WaitUntil(uint64_t offset, uint32_t width, ualink_comparison comparison,
                                    uint64_t operand, uint64_t timeout_ns = UALINK_FOREVER) {
    uint64_t value = 0;
    int result =
        ualink_window_wait_until(get(), offset, width, comparison, operand, timeout_ns, &value);
    return detail::Waited(result) ? std::optional(value) : std::nullopt;
  }
};

class Region : public detail::Owner<ualink_region, ualink_region_close, ualink_region_fd> {
 public:
  Region(const Device& device, size_t length)
      : Owner(ualink_region_create, device.get(), nullptr, length) {}
  Region(const Device& device, std::span<std::byte> memory)
      : Owner(ualink_region_create, device.get(), memory.data(), memory.size()) {}
  Region(const Device& device, ReadOnly, std::span<const std::byte> memory)
      : Owner(ualink_region_create_read_only, device.get(), memory.data(), memory.size()) {}

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(ualink_region_data(get())), ualink_region_length(get())};
  }
  bool PinsAreCurrent(uint64_t offset, uint64_t length) const {
    return ualink_region_check_pins(get(), offset, length) == 0;
  }
};

class Import : public detail::Owner<ualink_import, ualink_import_close, ualink_import_fd> {
 public:
  Import(const Device& device, Handle handle, uint64_t timeout_ns = 0)
      : Owner(ualink_import_open, device.get(), handle, timeout_ns) {}
  Import(const Device& device, Handle handle, uint64_t timeout_ns, uint32_t flags)
      : Owner(ualink_import_open_flags, device.get(), handle, timeout_ns, flags) {}

  uint64_t length() const { return ualink_import_length(get()); }
  uint32_t rights() const { return ualink_import_rights(get()); }
  uint32_t properties() const { return ualink_import_properties(get()); }
  void Wake() { detail::Check(ualink_import_wake(get())); }

  std::span<std::byte> Map() {
    void* data = nullptr;
    detail::Check(ualink_import_map(get(), &data));
    return {static_cast<std::byte*>(data), static_cast<size_t>(length())};
  }
};

class Queue : public detail::Owner<ualink_queue, ualink_queue_close, ualink_queue_fd> {
 public:
  explicit Queue(const Device& device, uint32_t entries = 64, int eventfd = -1)
      : Owner(ualink_queue_create, device.get(), entries, eventfd) {}

  uint32_t pending() const { return ualink_queue_pending(get()); }
  ualink_sqe* Next() { return ualink_queue_next(get()); }

  void Attach(Import& import) { detail::Check(ualink_queue_attach(get(), import.get())); }
  int Attach(int import_fd, Handle handle) {
    int number = 0;
    detail::Check(ualink_queue_attach_handle(get(), import_fd, handle, &number));
    return number;
  }
  void Detach(int number) { detail::Check(ualink_queue_detach(get(), number)); }

  // False after a timeout or a signal.
  bool Submit(uint32_t min_complete = 0, uint64_t timeout_ns = UALINK_FOREVER) {
    return detail::Waited(ualink_queue_submit(get(), min_complete, timeout_ns));
  }

  // The part of `space` that was filled.
  std::span<ualink_cqe> Reap(std::span<ualink_cqe> space) {
    return space.first(ualink_queue_reap(get(), space.data(), static_cast<uint32_t>(space.size())));
  }

  void Load(const Import& import, uint64_t offset, std::span<std::byte> data) {
    detail::Check(ualink_load(get(), import.get(), offset, data.data(), data.size()));
  }

  void Store(const Import& import, uint64_t offset, std::span<const std::byte> data) {
    detail::Check(ualink_store(get(), import.get(), offset, data.data(), data.size()));
  }

  // Returns the word's earlier value.
  uint64_t Atomic(const Import& import, uint64_t offset, uint32_t width, ualink_atomic_op op,
                  uint64_t operand, uint64_t compare = 0) {
    uint64_t old = 0;
    detail::Check(ualink_atomic(get(), import.get(), offset, width, op, operand, compare, &old));
    return old;
  }
};

}  // namespace ualink
