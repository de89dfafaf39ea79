// SPDX-License-Identifier: Apache-2.0
// What binds C++ classes to libfabric's structures and tables of functions.
#pragma once

#include <rdma/fabric.h>

#include <atomic>
#include <mutex>

#include "lib/libfabric/errors.h"

namespace ualink::ofi {

// Fills a table's entry for what the provider does not offer.
template <typename Result, typename... Arguments>
Result Unsupported(Arguments...) {
  return -FI_ENOSYS;
}

// The base of each class that callers know as a `Fid`, such as fid_ep.
template <typename Fid>
class Object : public Fid {
 public:
  using Base = Fid;

  Object(const Object&) = delete;
  virtual ~Object() = default;

  // These two hide behind a class's own, if it has them.
  int Bind(fid_t /*other*/, uint64_t /*flags*/) { return -FI_ENOSYS; }
  int Control(int /*command*/, void* /*argument*/) { return -FI_ENOSYS; }

  // The objects that depend on this one, which cannot be closed before them.
  std::atomic<int> users = 0;

 protected:
  Object(size_t fclass, fi_ops* table, void* context) : Fid{} {
    this->fid = {.fclass = fclass, .context = context, .ops = table};
  }
};

// Takes a T::Base or the fid at its start.
template <typename T, typename Fid>
T& As(Fid* fid) {
  return static_cast<T&>(*reinterpret_cast<typename T::Base*>(fid));
}

// Keeps an object from being closed.
template <typename T>
class Use {
 public:
  explicit Use(T& object) : object_(object) { ++object_.users; }
  Use(const Use&) = delete;
  ~Use() { --object_.users; }

  T& operator*() const { return object_; }
  T* operator->() const { return &object_; }

 private:
  T& object_;
};

// A table's entry that calls a method of T under T::mutex().
template <typename T, auto Method, typename Fid, typename... Arguments>
auto Locked(Fid* fid, Arguments... arguments)
    -> decltype((std::declval<T&>().*Method)(arguments...)) {
  T& object = As<T>(fid);
  const std::lock_guard lock(object.mutex());
  return Catch([&] { return (object.*Method)(arguments...); });
}

// T::mutex() must outlive the object.
template <typename T>
fi_ops* CommonOps() {
  static fi_ops table = {
      .size = sizeof(fi_ops),
      .close =
          [](fid_t fid) {
            T& object = As<T>(fid);
            const std::lock_guard lock(object.mutex());
            if (object.users > 0) return -FI_EBUSY;
            delete &object;
            return 0;
          },
      .bind = Locked<T, &T::Bind>,
      .control = Locked<T, &T::Control>,
      .ops_open = Unsupported,
  };
  return &table;
}

// A table's entry that makes a T of its parent, its attributes and the caller's context.
template <typename T, typename Parent, typename ParentFid, typename Attributes>
int Open(ParentFid* parent_fid, Attributes* attributes, typename T::Base** made, void* context) {
  Parent& parent = As<Parent>(parent_fid);
  const std::lock_guard lock(parent.mutex());
  return Catch([&] {
    static const Attributes defaults = {};
    *made = new T(parent, attributes ? *attributes : defaults, context);
    return 0;
  });
}

}  // namespace ualink::ofi
