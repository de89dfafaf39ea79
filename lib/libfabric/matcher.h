// SPDX-License-Identifier: Apache-2.0
// Pairs receives with messages: a message goes to the oldest receive that selects it, and a receive
// takes the oldest message that it selects. Both are kept by source, so that a thousand peers'
// entries do not lengthen each other's searches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <optional>
#include <utility>
#include <vector>

namespace ualink::ofi {

// Small numbers, from 1 up.
using Source = uint32_t;
inline constexpr Source kAnySource = 0;

struct Selector {
  Source source = kAnySource;
  uint64_t tag = 0;
  uint64_t ignore = 0;  // bits of the tag that need not match

  bool SelectsTag(uint64_t other) const { return ((tag ^ other) & ~ignore) == 0; }
};

// A Receive has `selector` and `context`. A Message has `source` and `tag`. Pointers to either stay
// valid until it is taken.
template <typename Receive, typename Message>
class Matcher {
 public:
  void Post(Receive receive) {
    auto& queues = QueuesOf(receive.selector.source);
    queues.receives.push_back({next_age_++, std::move(receive)});
  }

  void Buffer(Message message) {
    auto& queues = QueuesOf(message.source);
    queues.messages.push_back({next_age_++, std::move(message)});
    ++buffered_;
  }

  Receive* FindReceive(Source source, uint64_t tag) {
    Entry<Receive>* oldest = nullptr;
    for (Source key : {source, kAnySource}) {
      FindOlder(QueuesOf(key).receives, oldest,
                [&](const Receive& receive) { return receive.selector.SelectsTag(tag); });
    }
    return oldest ? &oldest->value : nullptr;
  }

  Receive* FindReceive(const void* context) {
    Entry<Receive>* oldest = nullptr;
    for (Queues& queues : by_source_) {
      FindOlder(queues.receives, oldest,
                [&](const Receive& receive) { return receive.context == context; });
    }
    return oldest ? &oldest->value : nullptr;
  }

  // The oldest that names exactly this source.
  Receive* FirstReceiveFrom(Source source) {
    auto& receives = QueuesOf(source).receives;
    return receives.empty() ? nullptr : &receives.front().value;
  }

  Message* FindMessage(const Selector& selector) {
    if (buffered_ == 0) return nullptr;
    Entry<Message>* oldest = nullptr;
    const auto selected = [&](const Message& message) { return selector.SelectsTag(message.tag); };
    if (selector.source != kAnySource) {
      FindOlder(QueuesOf(selector.source).messages, oldest, selected);
    } else {
      for (Queues& queues : by_source_) FindOlder(queues.messages, oldest, selected);
    }
    return oldest ? &oldest->value : nullptr;
  }

  Receive Take(Receive* receive) {
    return Extract(QueuesOf(receive->selector.source).receives, receive);
  }

  Message Take(Message* message) {
    --buffered_;
    return Extract(QueuesOf(message->source).messages, message);
  }

 private:
  template <typename T>
  struct Entry {
    uint64_t age;
    T value;
  };

  struct Queues {
    std::list<Entry<Receive>> receives;
    std::list<Entry<Message>> messages;
  };

  Queues& QueuesOf(Source source) {
    if (source >= by_source_.size()) by_source_.resize(source + 1);
    return by_source_[source];
  }

  template <typename T, typename Predicate>
  static void FindOlder(std::list<Entry<T>>& entries, Entry<T>*& oldest, Predicate wanted) {
    for (Entry<T>& entry : entries) {
      if (oldest && entry.age > oldest->age) return;
      if (wanted(entry.value)) {
        oldest = &entry;
        return;
      }
    }
  }

  template <typename T>
  static T Extract(std::list<Entry<T>>& entries, T* value) {
    const auto entry = std::ranges::find(entries, value, [](Entry<T>& e) { return &e.value; });
    T taken = std::move(*value);
    entries.erase(entry);
    return taken;
  }

  std::vector<Queues> by_source_;
  uint64_t next_age_ = 0;
  size_t buffered_ = 0;
};

}  // namespace ualink::ofi
