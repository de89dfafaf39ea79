// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace ualink {

// A sorted map of immutable views. A copy shares everything with its original, and a change then
// copies one chunk, so a snapshot costs what has changed and not what the rack holds.
template <typename Key, typename View>
class ViewMap {
 public:
  using value_type = std::pair<Key, std::shared_ptr<const View>>;

 private:
  using Chunk = std::vector<value_type>;  // Never empty.
  using Chunks = std::vector<std::shared_ptr<Chunk>>;

 public:
  class const_iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = ViewMap::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    const_iterator() = default;
    reference operator*() const { return (*(*chunks_)[chunk_])[item_]; }
    pointer operator->() const { return &**this; }
    const_iterator& operator++() {
      if (++item_ == (*chunks_)[chunk_]->size()) *this = {chunks_, chunk_ + 1, 0};
      return *this;
    }
    const_iterator operator++(int) { return std::exchange(*this, ++const_iterator(*this)); }
    bool operator==(const const_iterator&) const = default;

   private:
    friend ViewMap;
    const_iterator(const Chunks* chunks, size_t chunk, size_t item)
        : chunks_(chunks), chunk_(chunk), item_(item) {}

    const Chunks* chunks_ = nullptr;
    size_t chunk_ = 0;
    size_t item_ = 0;
  };

  ViewMap() = default;
  // Declared so that a move copies, and leaves its source whole.
  ViewMap(const ViewMap&) = default;
  ViewMap& operator=(const ViewMap&) = default;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const_iterator begin() const { return {chunks_.get(), 0, 0}; }
  const_iterator end() const { return {chunks_.get(), chunks_->size(), 0}; }
  const value_type& back() const { return chunks_->back()->back(); }

  const_iterator lower_bound(const Key& key) const {
    const auto chunk = std::ranges::partition_point(
        *chunks_, [&](const auto& entries) { return entries->back().first < key; });
    if (chunk == chunks_->end()) return end();
    const auto item = std::ranges::lower_bound(**chunk, key, {}, &value_type::first);
    return {chunks_.get(), static_cast<size_t>(chunk - chunks_->begin()),
            static_cast<size_t>(item - (*chunk)->begin())};
  }

  const_iterator find(const Key& key) const {
    const const_iterator found = lower_bound(key);
    return found != end() && found->first == key ? found : end();
  }

  bool contains(const Key& key) const { return find(key) != end(); }

  const std::shared_ptr<const View>& at(const Key& key) const {
    const const_iterator found = find(key);
    if (found == end()) throw std::out_of_range("no such view");
    return found->second;
  }

  std::shared_ptr<const View>& operator[](const Key& key) {
    const_iterator place = lower_bound(key);
    if (place != end() && place->first == key) return Own(place.chunk_)[place.item_].second;
    if (place == end()) {
      if (empty() || chunks_->back()->size() >= kChunkSize) {
        Own(chunks_).push_back(std::make_shared<Chunk>());
      }
      place = {nullptr, chunks_->size() - 1, chunks_->back()->size()};
    } else if ((*chunks_)[place.chunk_]->size() >= kChunkSize) {
      Split(place.chunk_);
      return (*this)[key];
    }
    ++size_;
    Chunk& chunk = Own(place.chunk_);
    return chunk.emplace(chunk.begin() + place.item_, key, nullptr)->second;
  }

  void erase(const Key& key) {
    const const_iterator found = find(key);
    if (found == end()) return;
    --size_;
    Chunk& chunk = Own(found.chunk_);
    chunk.erase(chunk.begin() + found.item_);
    if (chunk.empty()) chunks_->erase(chunks_->begin() + found.chunk_);
  }

 private:
  static constexpr size_t kChunkSize = 32;

  template <typename T>
  static T& Own(std::shared_ptr<T>& shared) {
    if (shared.use_count() > 1) shared = std::make_shared<T>(*shared);
    return *shared;
  }
  Chunk& Own(size_t chunk) { return Own(Own(chunks_)[chunk]); }

  void Split(size_t index) {
    Chunk& chunk = Own(index);
    auto upper = std::make_shared<Chunk>(chunk.begin() + kChunkSize / 2, chunk.end());
    chunk.resize(kChunkSize / 2);
    chunks_->insert(chunks_->begin() + index + 1, std::move(upper));
  }

  std::shared_ptr<Chunks> chunks_ = std::make_shared<Chunks>();
  size_t size_ = 0;
};

}  // namespace ualink
