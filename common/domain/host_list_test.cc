// SPDX-License-Identifier: Apache-2.0
#include "common/domain/host_list.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <random>

#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "tests/support/test_file.h"

namespace ualink {
namespace {

using testing::HasSubstr;
using Names = std::vector<std::string>;

// The names, or the error.
std::string Expand(std::string_view text, size_t max_names = 100) {
  const absl::StatusOr<Names> names = ExpandHostList(text, max_names);
  return names.ok() ? fmt::to_string(fmt::join(*names, " ")) : fmt::format("{}", names.status());
}

TEST(HostList, ExpandsPaddingSuffixesAndSeveralBrackets) {
  EXPECT_EQ(Expand("gpu[09-10,7],x"), "gpu09 gpu10 gpu7 x");
  EXPECT_EQ(Expand("r[1-2]n[01-02]-ib"), "r1n01-ib r1n02-ib r2n01-ib r2n02-ib");
  EXPECT_EQ(Expand("n[1-2].example.org"), "n1.example.org n2.example.org");
  EXPECT_EQ(Expand(" a,,b\r\nn[ 1 - 2, 5 ] a"), "a b n1 n2 n5 a");
  EXPECT_EQ(Expand("n[18446744073709551615]"), "n18446744073709551615");
  EXPECT_EQ(Expand(" , "), "");
}

TEST(HostList, NamesEachError) {
  EXPECT_THAT(Expand("n[1-2"), HasSubstr("expected ] at the end"));
  EXPECT_THAT(Expand("n1-2]"), HasSubstr("expected a name at \"]\""));
  EXPECT_THAT(Expand("n[2-1]"), HasSubstr("range 2-1 runs backwards"));
  EXPECT_THAT(Expand("n[18446744073709551616]"), HasSubstr("too large"));
  for (const char* text : {"n[", "n[]", "n[1-]", "n[-1]", "n[a-b]", "n[[1]]", "n[1-2-3]"}) {
    EXPECT_THAT(Expand(text), HasSubstr("expected a number")) << text;
  }
}

TEST(HostList, CountsBeforeItExpands) {
  EXPECT_EQ(Expand("a,n[1-2][3,4]", 5), "a n13 n14 n23 n24");
  for (const char* text : {"a,n[1-2][3,4]", "n[1-4],a", "n[1,2,3,4,5]", "n[0-18446744073709551615]",
                           "n[1-4294967296][1-4294967296]"}) {
    EXPECT_THAT(Expand(text, 4), HasSubstr("limit of 4 names")) << text;
  }
  const std::string stem(kMaxHostNameBytes - 1, 'n');
  EXPECT_EQ(Expand(stem + "[9]"), stem + "9");
  for (const char* end : {"[9-10]", "[09]", "[1][1]", "[1]x", "xx"}) {
    EXPECT_THAT(Expand(stem + end), HasSubstr("limit of 255 bytes")) << end;
  }
}

TEST(HostList, FormatsInTheOrderGiven) {
  EXPECT_EQ(
      FormatHostList(Names{"n8", "n9", "n10", "n12", "gpu09", "gpu10", "gpu011", "x", "7", "8"}),
      "n[8-10,12],gpu[09-10,011],x,7,8");
}

// Random lists, judged by Slurm's own parser.
class HostListAgainstSlurm : public testing::Test {
 protected:
  Names Scontrol(std::string_view what, const std::string& list) {
    const std::string command =
        fmt::format("SLURM_CONF={} scontrol show {} '{}'", config_.path(), what, list);
    FILE* pipe = popen(command.c_str(), "r");
    std::string output;
    for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
    EXPECT_EQ(pclose(pipe), 0) << command;
    return absl::StrSplit(output, '\n', absl::SkipEmpty());
  }

  // Its ranges often cross 9 to 10, or 99 to 100, where padding matters.
  std::string RandomItem(size_t brackets) {
    const Names texts = {"gpu", "r1n", "n0", "compute-", "a.b_", "X"};
    std::string item = brackets == 0 ? texts[Below(texts.size())] + "7" : "";
    for (size_t i = 0; i < brackets; ++i) {
      Names ranges(1 + Below(3));
      for (std::string& range : ranges) {
        const size_t first = Below(2) * 90 + Below(12);
        range = fmt::format("{:0{}}", first, 1 + Below(4));
        if (Below(3) > 0) range += fmt::format("-{:0{}}", first + Below(4), 1 + Below(4));
      }
      item += fmt::format("{}[{}]", texts[Below(texts.size())], fmt::join(ranges, ","));
    }
    return item;
  }

  std::string RandomList() {
    Names items(10);
    for (std::string& item : items) item = RandomItem(Below(3));
    return fmt::to_string(fmt::join(items, ","));
  }

  static Names Expand(const std::string& list) { return ExpandHostList(list, 10'000).value(); }

 private:
  size_t Below(size_t bound) { return random_() % bound; }

  const TestFile config_{"ClusterName=test\nSlurmctldHost=localhost\n"};
  std::mt19937 random_{1};
};

TEST_F(HostListAgainstSlurm, ExpandsAlikeAndEachReadsWhatTheOtherWrites) {
  for (int round = 0; round < 20; ++round) {
    const std::string list = RandomList();
    SCOPED_TRACE(list);
    const Names names = Expand(list);
    ASSERT_EQ(names, Scontrol("hostnames", list));
    ASSERT_EQ(Expand(FormatHostList(names)), names);
    ASSERT_EQ(Scontrol("hostnames", FormatHostList(names)), names);
    ASSERT_EQ(Expand(Scontrol("hostlist", fmt::to_string(fmt::join(names, ","))).at(0)), names);
  }
}

// From three brackets on, Slurm has an order of its own.
TEST_F(HostListAgainstSlurm, ThreeBracketsGiveTheSameNames) {
  for (int round = 0; round < 10; ++round) {
    const std::string item = RandomItem(3);
    Names ours = Expand(item);
    Names slurms = Scontrol("hostnames", item);
    std::ranges::sort(ours);
    std::ranges::sort(slurms);
    ASSERT_EQ(ours, slurms) << item;
  }
}

}  // namespace
}  // namespace ualink
