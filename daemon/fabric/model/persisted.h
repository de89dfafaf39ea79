// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

namespace ualink {

struct Model;

// Fields that the store has too. Anybody may read them, but only the model can change them, so
// that no change is forgotten in the next commit. See Model::Edit().
template <typename Fields>
class Persisted {
 public:
  Persisted() = default;
  explicit Persisted(Fields fields) : fields_(std::move(fields)) {}
  Persisted(const Persisted&) = default;
  Persisted& operator=(const Persisted&) = delete;

  const Fields& operator*() const { return fields_; }
  const Fields* operator->() const { return &fields_; }

 private:
  friend Model;
  Fields fields_;
};

}  // namespace ualink
