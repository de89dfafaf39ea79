// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/core/manager.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "common/net/node_codec.h"
#include "daemon/manager/config.h"
#include "daemon/manager/core/idempotency.h"
#include "daemon/manager/store/records.h"
#include "daemon/manager/store/sqlite_store.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {
namespace {

using ::testing::HasSubstr;

template <typename Result>
std::string MessageOf(const Result& result) {
  return std::string(result.status().message());
}

absl::StatusOr<Settings> Load(const std::string& text, bool insecure = true) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("ualfmd.{}.yaml", getpid());
  std::ofstream(path) << "domain: rack1\n" << text;
  const absl::StatusOr<ManagerConfig> config = LoadConfig(path, {.insecure = insecure});
  std::filesystem::remove(path);
  if (!config.ok()) return config.status();
  return config->settings;
}

TEST(Config, OnlyLiteralAddressesInsideThePrefixesAreDialled) {
  const auto locate = Load("management_prefixes: [192.0.2.0/25, '2001:db8::/32']")->locate_switch;
  EXPECT_EQ(locate("192.0.2.127"), "192.0.2.127:9339");
  EXPECT_EQ(locate("2001:db8::1"), "[2001:db8::1]:9339");
  for (const char* other : {"192.0.2.128", "192.0.2.1/32", "192.0.2.1:22", "switch.example", ""}) {
    EXPECT_EQ(locate(other), std::nullopt) << other;
  }
  EXPECT_EQ(locate(std::string("192.0.2.1\0x", 11)), std::nullopt);
}

TEST(Config, AStaticSwitchCanBeGivenItsPosition) {
  const Settings settings = Load("switches:\n- {address: 192.0.2.9, tray: 2, slot: 1}").value();
  EXPECT_EQ(settings.switches.at(0).address, "192.0.2.9:9339");
  EXPECT_EQ(settings.switches.at(0).position, (SwitchPosition{2, 1}));
}

TEST(Config, MistakesAreNamed) {
  EXPECT_THAT(MessageOf(Load("management_prefixes: 192.0.2.0/33")), HasSubstr("not a prefix"));
  EXPECT_THAT(MessageOf(Load("management_prefixes: 192.0.2.0/24", false)), HasSubstr("--insecure"));
  EXPECT_THAT(MessageOf(Load("switches: [{address: 192.0.2.9}]", false)), HasSubstr("--insecure"));
  EXPECT_THAT(MessageOf(Load("switches: [{address: 192.0.2.9, tray: 1}]")), HasSubstr("slot"));
  EXPECT_THAT(MessageOf(Load("first_vlan: 9\nlast_vlan: 8")), HasSubstr("last_vlan"));
}

TEST(IdempotencyCache, TheOldestMakesRoom) {
  IdempotencyCache cache({});
  for (size_t i = 0; i <= IdempotencyCache::kMaxRecords; ++i) {
    IntentChange change;
    cache.AddTo(change, std::to_string(i), "request", "answer");
    cache.OnStored(change);
  }
  EXPECT_EQ(cache.Find("0", "request").value(), std::nullopt);
  EXPECT_EQ(cache.Find("1", "request").value(), "answer");
  EXPECT_THAT(MessageOf(cache.Find("1", "another")), HasSubstr("a different request"));
}

// As the manager does after a change.
void Record(IdempotencyCache& cache, const std::string& key, const std::string& answer,
            const std::string& request = "request") {
  IntentChange change;
  cache.AddTo(change, key, request, answer);
  cache.OnStored(change);
  while (cache.OverBudget()) cache.DropAnswers();
}

std::string Key(const std::string& tenant, size_t number) {
  return IdempotencyCache::KeyOf(tenant, std::to_string(number)).value();
}

size_t AnswersKept(const IdempotencyCache& cache, const std::string& tenant, size_t of) {
  size_t kept = 0;
  for (size_t i = 0; i < of; ++i)
    kept += cache.Find(Key(tenant, i), "request").value_or(std::nullopt).has_value();
  return kept;
}

// With its request, 1 MiB.
std::string LargeAnswer() { return std::string((1 << 20) - std::string("request").size(), 'x'); }

TEST(IdempotencyCache, AnIdOutlivesItsLargeAnswer) {
  IdempotencyCache cache({});
  Record(cache, "small", "answer");
  const std::string large_request(2000, 'r');
  Record(cache, "large request", "", large_request);
  for (size_t i = 0; i < 20; ++i) Record(cache, Key("", i), LargeAnswer());
  EXPECT_EQ(AnswersKept(cache, "", 20), 8);
  EXPECT_TRUE(cache.Find("12", "request").value() == LargeAnswer());
  EXPECT_THAT(MessageOf(cache.Find("11", "request")), HasSubstr("was made earlier"));
  EXPECT_THAT(MessageOf(cache.Find("11", "another")), HasSubstr("a different request"));
  EXPECT_THAT(MessageOf(cache.Find("large request", large_request)), HasSubstr("made earlier"));
  EXPECT_EQ(cache.Find("small", "request").value(), "answer");
}

TEST(IdempotencyCache, ATenantsLargeAnswersPushOutOnlyItsOwn) {
  IdempotencyCache cache({});
  for (size_t i = 0; i < 8; ++i) Record(cache, Key("quiet", i), LargeAnswer());
  for (size_t i = 0; i < 30; ++i) Record(cache, Key("busy", i), LargeAnswer());
  EXPECT_EQ(AnswersKept(cache, "quiet", 8), 8);
  EXPECT_EQ(AnswersKept(cache, "busy", 30), 8);
}

TEST(IdempotencyCache, ManyBusyTenantsShareTheBudgetEvenly) {
  IdempotencyCache cache({});
  Record(cache, Key("quiet", 0), LargeAnswer());
  for (const char* tenant : {"a", "b", "c"}) {
    for (size_t i = 0; i < 10; ++i) Record(cache, Key(tenant, i), LargeAnswer());
  }
  EXPECT_EQ(AnswersKept(cache, "quiet", 1), 1);
  for (const char* tenant : {"a", "b", "c"}) EXPECT_EQ(AnswersKept(cache, tenant, 10), 5);
}

TEST(IdempotencyCache, AnAnswerThatGoesWithItsIdFreesItsBytes) {
  IdempotencyCache cache({});
  for (size_t i = 0; i < 8; ++i) Record(cache, Key("old", i), LargeAnswer());
  for (size_t i = 0; i < IdempotencyCache::kMaxRecords; ++i) Record(cache, Key("", i), "answer");
  for (size_t i = 0; i < 8; ++i) Record(cache, Key("old", i), LargeAnswer());
  EXPECT_EQ(AnswersKept(cache, "old", 8), 8);
}

TEST(IdempotencyCache, AStateOverTheBudgetIsTrimmedAtTheStart) {
  const auto directory =
      std::filesystem::temp_directory_path() / fmt::format("ualfmd.{}.state", getpid());
  const auto open = [&] { return OpenSqliteStore(directory).value(); };
  IntentChange old{.fabric = FabricRecord{FabricId(1), "rack1"}};
  for (size_t i = 0; i < 30; ++i)
    old.idempotency_records[Key("", i)] = IdempotencyRecord{i, "request", LargeAnswer()};
  ASSERT_TRUE(CommitIntent(*open(), old).ok());
  {
    const auto manager = Manager::Start({.domain = "rack1"}, false, open(), {}, "").value();
    const auto repeat = [&](const std::string& id) {
      return manager->Change({.origin = {.request_id = id}, .fingerprint = "request"});
    };
    // Each call waits for one of the two transactions.
    EXPECT_THAT(MessageOf(repeat("0")), HasSubstr("was made earlier"));
    EXPECT_TRUE(repeat("29").value() == LargeAnswer());
  }
  const IdempotencyCache stored(LoadIntent(*open()).value()->idempotency_records);
  std::filesystem::remove_all(directory);
  EXPECT_EQ(AnswersKept(stored, "", 30), 8);
  EXPECT_THAT(MessageOf(stored.Find("21", "request")), HasSubstr("was made earlier"));
}

node::v1::Hello GoodHello() {
  node::v1::Hello hello;
  hello.set_name("node0");
  hello.add_accelerators()->set_guid("guid");
  return hello;
}

TEST(NodeCodec, AConfigurationReadsBackAsItWasSent) {
  const AcceleratorConfig config{.stamp = {Term(2), Generation(3)},
                                 .id = AcceleratorId(1023),
                                 .vpod = VpodId(7),
                                 .members = MemberSet().set(9).set(1023),
                                 .ports = {{PlaneId(0), true}, {}},
                                 .exceptions = {{AcceleratorId(9), PlaneId(0)}},
                                 .fabric = FabricId(5),
                                 .revision = Revision(6),
                                 .vpod_name = "train"};
  node::v1::Hello hello = GoodHello();
  Encode(config, *hello.mutable_accelerators(0)->mutable_config());
  EXPECT_EQ(hello.accelerators(0).config().members()[1], 0x02);
  EXPECT_TRUE(Decode(hello)->accelerators[0].config == config);
}

TEST(NodeCodec, WhatIsPastALimitIsRefused) {
  const auto refusal = [](void (*spoil)(node::v1::Accelerator&)) {
    node::v1::Hello hello = GoodHello();
    spoil(*hello.mutable_accelerators(0));
    return MessageOf(Decode(hello));
  };
  EXPECT_THAT(refusal([](auto& a) { a.set_index(65536); }), HasSubstr("index"));
  EXPECT_THAT(refusal([](auto& a) { a.clear_guid(); }), HasSubstr("GUID"));
  EXPECT_THAT(refusal([](auto& a) { a.add_ports()->set_index(256); }), HasSubstr("port"));
  EXPECT_THAT(refusal([](auto& a) { a.mutable_config()->set_members(std::string(129, 'x')); }),
              HasSubstr("members"));
}

}  // namespace
}  // namespace ualink
