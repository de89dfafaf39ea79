// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/matcher.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

namespace ualink::ofi {
namespace {

struct TestReceive {
  Selector selector;
  const void* context;
  int id;
};

struct TestMessage {
  Source source;
  uint64_t tag;
  int id;
};

// The rule, bit by bit.
bool Selects(const Selector& selector, const TestMessage& message) {
  for (int bit = 0; bit < 64; ++bit) {
    const auto of = [&](uint64_t word) { return word >> bit & 1; };
    if (!of(selector.ignore) && of(selector.tag) != of(message.tag)) return false;
  }
  return selector.source == kAnySource || selector.source == message.source;
}

// Runs the matcher beside a model that has two plain lists, in order of arrival.
class MatcherRun {
 public:
  explicit MatcherRun(uint32_t seed) : random_(seed), sources_(1 + seed % 40) {}

  void Step(int id) {
    const uint32_t choice = random_() % 20;
    // Phases in which one side runs ahead, so that both lists grow long.
    const uint32_t arrivals = id / 100 % 2 ? 12 : 4;
    if (choice < arrivals) return Arrive({AnySource(), AnyTag(), id});
    if (choice < 16) return Post({AnySelector(), AnyContext(), id});
    if (choice < 18) {
      const Selector selector = AnySelector();
      Expect(matcher_.FindMessage(selector), messages_, /*take=*/random_() % 2,
             [&](const TestMessage& message) { return Selects(selector, message); });
    } else if (choice < 19) {
      const void* context = AnyContext();
      Expect(matcher_.FindReceive(context), receives_, /*take=*/true,
             [&](const TestReceive& receive) { return receive.context == context; });
    } else {
      const Source source = AnySource();
      Expect(matcher_.FirstReceiveFrom(source), receives_, /*take=*/true,
             [&](const TestReceive& receive) { return receive.selector.source == source; });
    }
  }

  int found() const { return found_; }

 private:
  Source AnySource() { return 1 + random_() % sources_; }
  uint64_t AnyTag() { return random_() % 4 | uint64_t{random_() % 2} << 63; }
  const void* AnyContext() { return &contexts_[random_() % sizeof(contexts_)]; }
  Selector AnySelector() {
    return {random_() % 3 ? AnySource() : kAnySource, AnyTag(), random_() % 2 ? 0 : AnyTag()};
  }

  void Arrive(const TestMessage& message) {
    if (Expect(matcher_.FindReceive(message.source, message.tag), receives_, /*take=*/true,
               [&](const TestReceive& receive) { return Selects(receive.selector, message); })) {
      return;
    }
    matcher_.Buffer(message);
    messages_.push_back(message);
  }

  void Post(const TestReceive& receive) {
    if (Expect(matcher_.FindMessage(receive.selector), messages_, /*take=*/true,
               [&](const TestMessage& message) { return Selects(receive.selector, message); })) {
      return;
    }
    matcher_.Post(receive);
    receives_.push_back(receive);
  }

  // The matcher's choice is the model's first that is wanted. Returns whether there is one.
  template <typename T, typename Predicate>
  bool Expect(T* chosen, std::vector<T>& model, bool take, Predicate wanted) {
    const auto first = std::ranges::find_if(model, wanted);
    EXPECT_EQ(chosen ? chosen->id : -1, first != model.end() ? first->id : -1);
    if (!chosen || first == model.end()) return false;
    ++found_;
    if (take) {
      EXPECT_EQ(matcher_.Take(chosen).id, first->id);
      model.erase(first);
    }
    return true;
  }

  std::mt19937 random_;
  Source sources_;
  char contexts_[16] = {};
  int found_ = 0;
  Matcher<TestReceive, TestMessage> matcher_;
  std::vector<TestReceive> receives_;
  std::vector<TestMessage> messages_;
};

TEST(Matcher, ChoosesAsTwoPlainListsWould) {
  const char* only = std::getenv("UALINK_SEED");
  const uint32_t first = only ? std::atoi(only) : 0;
  for (uint32_t seed = first; seed < first + (only ? 1 : 200); ++seed) {
    MatcherRun run(seed);
    for (int step = 0; step < 1000; ++step) {
      run.Step(step);
      ASSERT_FALSE(HasFailure()) << "UALINK_SEED=" << seed << ", step " << step;
    }
    EXPECT_GT(run.found(), 100) << "UALINK_SEED=" << seed;
  }
}

}  // namespace
}  // namespace ualink::ofi
