// SPDX-License-Identifier: Apache-2.0
//
// Paths, the schema, JSON and the tree of values, without any network.
#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <sstream>

#include "common/net/gnmi/json.h"
#include "common/net/gnmi/keys.h"

namespace ualink::oc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Matches(std::string_view path) {
  std::vector<std::string> found;
  for (const Location& at : Match(ParsePath(path).value())) found.push_back(FormatPath(PathOf(at)));
  return found;
}

Location At(std::string_view path) { return Match(ParsePath(path).value()).at(0); }

std::string ErrorOf(std::string_view path, std::string_view json) {
  std::vector<LeafValue> leaves;
  return std::string(FromJson(At(path), json, Unknown::kRefuse, leaves).message());
}

TEST(Path, KeepsSlashesAndEscapesInKeys) {
  const std::string text = R"(/a/b[name=Ethernet1/1][x=\]\\=[]/c)";
  const Path path = ParsePath(text).value();
  EXPECT_EQ(path, (Path{{"a", {}}, {"b", {{"name", "Ethernet1/1"}, {"x", R"(]\=[)"}}}, {"c", {}}}));
  EXPECT_EQ(FormatPath(path), text);
}

TEST(Path, RefusesIllFormedText) {
  for (const char* text :
       {"//", "/a[", "/a[b]", "/a[=c]", "/a[b=c", "/a[b=c]d", "/a]", "/a[b=\\"}) {
    EXPECT_FALSE(ParsePath(text).ok()) << text;
  }
}

TEST(Path, WhateverParsesSurvivesARoundTrip) {
  std::mt19937 random(1);
  int parsed = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (size_t n = random() % 12; n > 0; --n) text += "/[]=\\aa*"[random() % 8];
    const absl::StatusOr<Path> path = ParsePath(text);
    if (!path.ok()) continue;
    ++parsed;
    ASSERT_EQ(ParsePath(FormatPath(*path)).value(), *path) << text;
  }
  EXPECT_GT(parsed, 1000);
}

TEST(Schema, ExpandsWildcardsAndMissingKeys) {
  EXPECT_THAT(Matches("/interfaces/interface/*/mtu"),
              ElementsAre("/interfaces/interface[name=*]/config/mtu",
                          "/interfaces/interface[name=*]/state/mtu"));
  EXPECT_THAT(Matches("/.../oper-status"),
              ElementsAre("/interfaces/interface[name=*]/state/oper-status"));
  EXPECT_THAT(Matches("/openconfig-system:system/..."), ElementsAre("/system"));
  EXPECT_THAT(Matches("/.../entry[vlan=7][mac-address=02:AB:00:00:00:01]"),
              ElementsAre(testing::EndsWith("/entry[mac-address=02:ab:00:00:00:01][vlan=7]")));
  EXPECT_THAT(Matches("/interfaces/interface[id=1]"), IsEmpty());
  EXPECT_THAT(Matches("/system/state/hostname/more"), IsEmpty());
}

TEST(Schema, RepeatedWildcardsFindEachNodeOnce) {
  Path path(kMaxPathDepth - 1, {"...", {}});
  path.push_back({"hostname", {}});
  EXPECT_EQ(Match(path).size(), 1);
}

TEST(Schema, HasALeafForEveryField) {
  for (size_t field = 0; field < kFieldCount; ++field) {
    EXPECT_THAT(LeavesOf(static_cast<Field>(field)), testing::Not(IsEmpty())) << field;
  }
}

TEST(Schema, AgreesWithOurYangFile) {
  std::stringstream yang;
  yang << std::ifstream("common/net/gnmi/ualink-switch.yang").rdbuf();
  const std::map<Type, std::string> names = {{Type::kBool, "boolean"},
                                             {Type::kString, "string"},
                                             {Type::kUint16, "uint16"},
                                             {Type::kUint64, "uint64"}};
  for (const auto& [node, keys] : LeavesUnder(At("/ualink"))) {
    EXPECT_THAT(yang.str(), testing::ContainsRegex("leaf " + node->name + " \\{\\s*type " +
                                                   names.at(node->leaf->type) + ";"));
  }
}

TEST(Json, WritesBothEncodingsAndReadsThemBack) {
  const std::vector<LeafValue> leaves = {
      {At("/interfaces/interface[name=a]/config/type"), "ethernetCsmacd"},
      {At("/interfaces/interface[name=a]/state/last-change"), UINT64_MAX},
      {At("/interfaces/interface[name=b]/ethernet/switched-vlan/state/access-vlan"), uint64_t{7}}};
  const Location top = At("/interfaces");
  EXPECT_EQ(
      ToJson(*top.node, leaves, JsonEncoding::kIetf),
      R"({"openconfig-interfaces:interface":[{"name":"a","config":{"type":"iana-if-type:ethernetCsmacd"},)"
      R"("state":{"last-change":"18446744073709551615"}},{"name":"b",)"
      R"("openconfig-if-ethernet:ethernet":{"openconfig-vlan:switched-vlan":)"
      R"({"state":{"access-vlan":7}}}}]})");
  for (const JsonEncoding encoding : {JsonEncoding::kPlain, JsonEncoding::kIetf}) {
    std::vector<LeafValue> read;
    ASSERT_TRUE(FromJson(top, ToJson(*top.node, leaves, encoding), Unknown::kRefuse, read).ok());
    EXPECT_THAT(read, testing::IsSupersetOf(leaves));
  }
}

TEST(Json, KeepsAnyTextAndNestedListsInAnyOrder) {
  const auto heard = [](std::string_view port, std::string_view id, const char* name) {
    return LeafValue{{LeavesOf(Field::kNeighborSystemName).back(), {port, id}}, name};
  };
  const std::vector<LeafValue> leaves = {heard("b\"", "2", "\\ \" \n"), heard("a", "1", "\u00e9"),
                                         heard("b\"", "1", "{")};
  std::vector<LeafValue> read;
  const std::string json = ToJson(Root(), leaves, JsonEncoding::kIetf);
  ASSERT_TRUE(FromJson(At("/"), json, Unknown::kRefuse, read).ok()) << json;
  EXPECT_THAT(read, testing::IsSupersetOf(leaves));
  EXPECT_EQ(read.size(), leaves.size() + 3 + 2) << "a key for each neighbour and port";
}

TEST(Json, NamesWhatItRefuses) {
  const char* config = "/interfaces/interface[name=a]/config";
  EXPECT_THAT(ErrorOf(config, R"({"mtu": 65536})"), HasSubstr("config/mtu: the value must be"));
  EXPECT_THAT(ErrorOf(config, R"({"mtu": -1})"), HasSubstr("from 0 to 65535"));
  EXPECT_THAT(ErrorOf(config, R"({"mtu": 1.5})"), HasSubstr("whole number"));
  EXPECT_THAT(ErrorOf(config, R"({"enabled": "yes"})"), HasSubstr("true or false"));
  EXPECT_THAT(ErrorOf(config, R"({"colour": 1})"), HasSubstr("\"colour\" is not supported"));
  EXPECT_THAT(ErrorOf(config, "[]"), HasSubstr("must be a JSON object"));
  EXPECT_THAT(ErrorOf(config, "{"), HasSubstr("not valid JSON"));
  EXPECT_THAT(ErrorOf(config, std::string(1 << 20, '[')), HasSubstr("at most 32 levels"));
  EXPECT_THAT(ErrorOf("/interfaces", R"({"interface": [{}]})"), HasSubstr("needs the key"));
  EXPECT_THAT(ErrorOf("/interfaces/interface/config/mtu", "1"), HasSubstr("needs every key"));
  EXPECT_EQ(ErrorOf(config, R"({"name": "\")" + std::string(99, '[') + "\"}"), "");
}

TEST(Json, ExpandsVlanRangesWithinBounds) {
  const char* path = "/interfaces/interface[name=a]/ethernet/switched-vlan/state/trunk-vlans";
  std::vector<LeafValue> read;
  ASSERT_TRUE(FromJson(At(path), R"([5, "7..9"])", Unknown::kRefuse, read).ok());
  EXPECT_EQ(read.at(0).value, Value(std::vector<uint64_t>{5, 7, 8, 9}));
  EXPECT_EQ(ErrorOf(path, R"(["1..4094"])"), "");
  for (const char* json : {R"(["1..4094", 1])", R"(["9..7"])", "[0]", "[4095]", "[[1]]"}) {
    EXPECT_THAT(ErrorOf(path, json), HasSubstr("list of VLAN IDs")) << json;
  }
}

TEST(Keys, HaveOneSpelling) {
  EXPECT_EQ(ParseMac("02:55:00:Ab:00:0f"), MacAddress(0x025500ab000f));
  EXPECT_EQ(FormatMac(MacAddress(0x025500ab000f)), "02:55:00:ab:00:0f");
  for (const char* text : {"", "02-55-00-ab-00-0f", "02:55:00:ab:00:0g", "02:55:00:ab:00:-1"}) {
    EXPECT_EQ(ParseMac(text), std::nullopt) << text;
  }
  EXPECT_EQ(ParseVlan("4094"), VlanId(4094));
  for (const char* text : {"", "0", "4095", "010", "+1", "1 ", "65546"}) {
    EXPECT_EQ(ParseVlan(text), std::nullopt) << text;
  }
}

TEST(Keys, KeepTheirBoundsWhateverTheyHold) {
  const std::string wide(300, '\0');
  const Keys keys = {"", wide, "c"};
  EXPECT_EQ(std::tuple(keys.size(), keys[0], keys[1], keys.back()), std::tuple(3, "", wide, "c"));
  EXPECT_EQ(keys.Resized(1).Resized(2), (Keys{"", "*"}));
  EXPECT_TRUE(keys.Matches({"", "*", "c"}));
  EXPECT_FALSE(keys.Matches({"", "*"}) || keys.Matches({"", "*", "d"}));
  EXPECT_FALSE(Keys{"ab"}.StartsWith({"a"}));
  EXPECT_LT(Keys{"swp9"}, Keys{"swp10"});
}

TEST(Tree, SelectsByAnyKey) {
  Tree tree;
  for (const char* port : {"a", "b", "bb"}) {
    for (const char* id : {"1", "2"}) EXPECT_TRUE(tree.Put(Field::kNeighborId, {port, id}, id));
  }
  EXPECT_FALSE(tree.Put(Field::kNeighborId, {"a", "1"}, "1"));
  EXPECT_EQ(tree.Select(Field::kNeighborId, {"b", "*"}).size(), 2);
  EXPECT_EQ(tree.Select(Field::kNeighborId, {"*", "2"}).size(), 3);
  EXPECT_TRUE(tree.Put(Field::kNeighborId, {"a", "1"}, std::nullopt));
  EXPECT_EQ(tree.size(), 5);
}

}  // namespace
}  // namespace ualink::oc
