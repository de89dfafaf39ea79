// SPDX-License-Identifier: Apache-2.0
#include "common/domain/id_list.h"

#include <gtest/gtest.h>

#include <random>

namespace ualink {
namespace {

// The list in its normal form, or the error.
std::string ReadIds(std::string_view text) {
  auto ids = ParseIdList(text);
  return ids.ok() ? FormatIdList(*ids) : std::string(ids.status().message());
}

TEST(IdList, GivesIdsInOrder) {
  EXPECT_EQ(*ParseIdList("1023,4-6,0"), (std::vector<uint32_t>{0, 4, 5, 6, 1023}));
}

TEST(IdList, ReadsListsAsPeopleTypeThem) {
  for (const char* text :
       {"0-3,10", " 0 - 3 , 10 ", "10,0-3", "0 1 2 3 10", "0-3,,10,", "00-03,010", "0-2,1-3,10,10",
        "0-3\r\n10\r\n", "[0,1,2,3,10]", "[\n 0-3,\n 10\n]"}) {
    EXPECT_EQ(ReadIds(text), "0-3,10") << text;
  }
}

TEST(IdList, RefusesIdsAbove1023) {
  EXPECT_EQ(ReadIds("0-1023"), "0-1023");
  EXPECT_EQ(ReadIds("1024"), "ID 1024 is too large; use IDs from 0 to 1023");
  EXPECT_EQ(ReadIds("0-4294967295"), "ID 4294967295 is too large; use IDs from 0 to 1023");
  EXPECT_EQ(ReadIds("4294967297"), "ID 4294967297 is too large; use IDs from 0 to 1023");
  EXPECT_LT(ReadIds(std::string(100000, '9')).size(), 100U);
}

TEST(IdList, RefusesABackwardRange) {
  EXPECT_EQ(ReadIds("16-2"), "range 16-2 runs backwards; write the lower ID first");
}

TEST(IdList, SaysWhereItStopped) {
  EXPECT_EQ(ReadIds("0-3;5"), "expected an ID at \";5\"; write a list such as 0-7,12");
  EXPECT_EQ(ReadIds("4-"), "expected an ID at the end; write a list such as 0-7,12");
  for (const char* text :
       {"", " , ", "[]", "-1", "1--2", "1-2-3", "0x10", "1.5", "+1", "[1", "a"}) {
    EXPECT_FALSE(ParseIdList(text).ok()) << text;
  }
}

TEST(IdList, FormatsAnyOrder) {
  EXPECT_EQ(FormatIdList({}), "");
  EXPECT_EQ(FormatIdList(std::vector<uint32_t>{12, 1, 0, 1, 4294967295}), "0-1,12,4294967295");
}

TEST(IdList, ReadsBackWhatItWrites) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::bernoulli_distribution chosen(round / 200.0);
    std::vector<uint32_t> ids = {0};
    for (uint32_t id = 1; id < 1024; ++id) {
      if (chosen(random)) ids.push_back(id);
    }
    ASSERT_EQ(*ParseIdList(FormatIdList(ids)), ids) << "round " << round;
  }
}

}  // namespace
}  // namespace ualink
