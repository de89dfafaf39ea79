// SPDX-License-Identifier: Apache-2.0
#include "common/base/yaml_limits.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"

namespace ualink {
namespace {

constexpr size_t kMaxDepth = 32;
// Room for a layout of 1,024 vPods with 64 labels each.
constexpr size_t kMaxValues = 160'000;
constexpr size_t kMaxExpandedBytes = 16 << 20;
constexpr size_t kMaxPunctuationAhead = 1 << 18;

// yaml-cpp queues all the tokens of a bracketed value before it reports any, since the value may
// turn out to be a key. This stream bounds that queue by counting punctuation marks: every token
// starts with or follows one.
class BoundedInput final : public std::stringbuf {
 public:
  explicit BoundedInput(const std::string& text) : std::stringbuf(text, std::ios::in) {}

  void ValueReported(const YAML::Mark& mark) {
    last_value_ = mark;
    punctuation_ahead_ = 0;
  }

 private:
  std::streamsize xsgetn(char* bytes, std::streamsize wanted) override {
    const std::streamsize got = std::stringbuf::xsgetn(bytes, wanted);
    punctuation_ahead_ += std::count_if(bytes, bytes + got, absl::ascii_ispunct);
    if (punctuation_ahead_ <= kMaxPunctuationAhead) return got;
    throw YamlRefusal{last_value_,
                      fmt::format("the next value is past the limit of {} punctuation marks; check "
                                  "the brackets, or indent in place of the outer ones",
                                  kMaxPunctuationAhead)};
  }

  YAML::Mark last_value_;
  size_t punctuation_ahead_ = 0;
};

// Adds up what the text would be with its aliases written out.
class SizeCheck final : public YAML::EventHandler {
 public:
  explicit SizeCheck(BoundedInput& input) : input_(input) {}

 private:
  using Mark = const YAML::Mark&;
  using Tag = const std::string&;
  using Style = YAML::EmitterStyle::value;

  struct Size {
    size_t values = 0;
    size_t bytes = 0;
  };

  // At a stray comma, yaml-cpp finds empty documents without end.
  void OnDocumentStart(Mark mark) override {
    if (std::exchange(document_at_, mark.pos) != mark.pos) return;
    throw YamlRefusal{mark, "not valid YAML (a stray character); correct that line"};
  }
  void OnDocumentEnd() override { sizes_.clear(); }
  void OnNull(Mark mark, YAML::anchor_t anchor) override { Add(mark, sizes_[anchor] = {1, 0}); }
  void OnScalar(Mark mark, Tag tag, YAML::anchor_t anchor, const std::string& value) override {
    Add(mark, sizes_[anchor] = {1, tag.size() + value.size()});
  }
  // An alias whose anchor has no size yet is recursive, and so counts as past the limit.
  void OnAlias(Mark mark, YAML::anchor_t anchor) override {
    Add(mark, sizes_.contains(anchor) ? sizes_[anchor] : Size{kMaxValues, 0});
  }
  void OnSequenceStart(Mark mark, Tag tag, YAML::anchor_t anchor, Style) override {
    Open(mark, tag, anchor);
  }
  void OnMapStart(Mark mark, Tag tag, YAML::anchor_t anchor, Style) override {
    Open(mark, tag, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

  void Open(Mark mark, Tag tag, YAML::anchor_t anchor) {
    open_.emplace_back(anchor, total_);
    Add(mark, {1, tag.size()});
    if (open_.size() <= kMaxDepth) return;
    throw YamlRefusal{mark,
                      fmt::format("past the limit of {} levels; check the brackets", kMaxDepth)};
  }
  void Close() {
    const auto [anchor, before] = open_.back();
    sizes_[anchor] = {total_.values - before.values, total_.bytes - before.bytes};
    open_.pop_back();
  }
  void Add(Mark mark, Size size) {
    input_.ValueReported(mark);
    if ((total_.values += size.values) > kMaxValues) Refuse(mark, kMaxValues, "keys and values");
    if ((total_.bytes += size.bytes) > kMaxExpandedBytes) Refuse(mark, kMaxExpandedBytes, "bytes");
  }
  [[noreturn]] static void Refuse(Mark mark, size_t limit, std::string_view unit) {
    throw YamlRefusal{mark, fmt::format("past the limit of {} {}, with any aliases written out; "
                                        "make the file smaller",
                                        limit, unit)};
  }

  BoundedInput& input_;
  int document_at_ = -1;
  Size total_;
  std::map<YAML::anchor_t, Size> sizes_;
  std::vector<std::pair<YAML::anchor_t, Size>> open_;  // with the total at its start
};

}  // namespace

void CheckYamlLimits(const std::string& text) {
  BoundedInput input(text);
  std::istream stream(&input);
  YAML::Parser parser(stream);
  for (SizeCheck check(input); parser.HandleNextDocument(check);) {
  }
}

}  // namespace ualink
