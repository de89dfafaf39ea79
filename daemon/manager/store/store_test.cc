// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "daemon/manager/store/backup.h"
#include "daemon/manager/store/records.h"
#include "daemon/manager/store/sqlite_store.h"

namespace ualink {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class StoreTest : public ::testing::Test {
 protected:
  ~StoreTest() override { fs::remove_all(directory_); }

  std::unique_ptr<Store> Open() { return OpenSqliteStore(directory_).value(); }

  std::string Bytes() const {
    std::ostringstream bytes;
    bytes << std::ifstream(file_, std::ios::binary).rdbuf();
    return bytes.str();
  }

  // The reason that the state is refused, which must leave the file as it was.
  std::string Refusal() {
    const std::string before = Bytes();
    auto store = OpenSqliteStore(directory_);
    const absl::Status status = store.ok() ? LoadIntent(**store).status() : store.status();
    EXPECT_TRUE(Bytes() == before);
    return std::string(status.message());
  }

  const fs::path directory_ =
      fs::temp_directory_path() / ("store_test." + std::to_string(getpid()));
  const fs::path file_ = directory_ / "state.db";
  const FabricRecord fabric_{FabricId(7), "canary",    "ualoe",   true,
                             Term(3),     Revision(9), VpodId(4), Ownership::kRestored,
                             Term(2),     Term(5)};
};

TEST_F(StoreTest, EveryRecordComesBack) {
  const Time time(Duration(1234));
  const PortRecord moved{"a1p0", 0, PlaneId(0), "swp6", {{{3, 1}, "swp2"}}, {true, time, 2}};
  const NodeRecord node{
      "node1", "chassis", {{AcceleratorId(5), 1, "guid", 1ULL << 40, {moved, {"a1p1", 2}}}}, true};
  const SwitchRecord device{"tray2-sw1", "192.0.2.1:9339", "other", VpodId(3)};
  const VpodRecord vpod{"train'; --",         VlanId(4094),
                        VpodPhase::kChanging, {AcceleratorId(4), AcceleratorId(5)},
                        {AcceleratorId(6)},   {{"team", "a"}},
                        Revision(8),          time,
                        {AcceleratorId(5)},   {5, 6}};
  const IdempotencyRecord record{2, std::string("\0\xff", 2), "answer"};
  const PartId part{PartKind::kStation, 5, 1};
  const DrainRecord drain{"5/1", "root", time};
  const Event event{EventKind::kVpodHealth,
                    true,
                    "text",
                    {"v"},
                    {AcceleratorId(5)},
                    {"n"},
                    {"s"},
                    {"t"},
                    {"l"},
                    {"root", "id"},
                    VpodHealth::kHealthy,
                    {1, 1},
                    EventRevision(12),
                    time,
                    {{"acme", {{"team", "a"}, {"empty", ""}}, {AcceleratorId(4)}}},
                    "silent",
                    "5/1"};
  EXPECT_FALSE(LoadIntent(*Open()).value());
  ASSERT_TRUE(CommitIntent(*Open(), {fabric_,
                                     {{NodeSlot(1), node}},
                                     {{{2, 1}, device}},
                                     {{VpodId(2), vpod}, {VpodId(3), vpod}},
                                     {{"id", record}},
                                     {{part, drain}},
                                     {{event.revision, event}}})
                  .ok());
  ASSERT_TRUE(CommitIntent(*Open(), {.vpods = {{VpodId(2), std::nullopt}}}).ok());

  const Intent stored = LoadIntent(*Open()).value().value();
  EXPECT_TRUE(stored.idempotency_records.at("id") == record);
  for (const Intent& intent : {stored, DecodeBackup(EncodeBackup(stored)).value()}) {
    EXPECT_TRUE(intent.fabric == fabric_);
    EXPECT_TRUE(intent.nodes.at(NodeSlot(1)) == node);
    EXPECT_TRUE(intent.switches.at({2, 1}) == device);
    EXPECT_TRUE(intent.vpods == (std::map<VpodId, VpodRecord>{{VpodId(3), vpod}}));
    EXPECT_TRUE(intent.drains.at(part) == drain);
    EXPECT_TRUE(intent.events.at(event.revision) == event);
  }
}

TEST_F(StoreTest, ABackupWithAnyByteChangedOrMissingIsRefused) {
  const std::string good = EncodeBackup({fabric_});
  for (size_t i = 0; i < good.size(); ++i) {
    std::string changed = good;
    changed[i] ^= 0x20;
    EXPECT_FALSE(DecodeBackup(changed).ok()) << i;
    EXPECT_FALSE(DecodeBackup(good.substr(0, i)).ok()) << i;
  }
}

TEST_F(StoreTest, ASecondUserIsToldWhoHoldsTheDirectory) {
  const std::unique_ptr<Store> holder = Open();
  EXPECT_THAT(Refusal(), HasSubstr("pid " + std::to_string(getpid())));
}

TEST_F(StoreTest, DamageIsReportedAndKept) {
  ASSERT_TRUE(CommitIntent(*Open(), {fabric_}).ok());
  const std::string good = Bytes();
  std::string flipped = good;
  flipped[good.find("canary")] ^= 1;
  for (const std::string& bad :
       {flipped, good.substr(0, good.size() / 2), std::string(), std::string(good.size(), 'x')}) {
    std::ofstream(file_, std::ios::binary) << bad;
    EXPECT_THAT(Refusal(), HasSubstr("cannot be read"));
  }
}

TEST_F(StoreTest, NewerStateIsReportedAndKept) {
  ASSERT_TRUE(CommitIntent(*Open(), {fabric_}).ok());
  ASSERT_TRUE(Open()->Commit({{"format", "1000"}}).ok());
  EXPECT_THAT(Refusal(), HasSubstr("a newer ualfmd wrote this state (format"));
  sqlite3* database = nullptr;
  sqlite3_open(file_.c_str(), &database);
  sqlite3_exec(database, "PRAGMA user_version = 2", nullptr, nullptr, nullptr);
  sqlite3_close(database);
  EXPECT_THAT(Refusal(), HasSubstr("a newer ualfmd wrote this state (schema 2"));
}

TEST_F(StoreTest, AWriteThatDoesNotFitChangesNothing) {
  const std::unique_ptr<Store> store = Open();
  ASSERT_TRUE(store->Commit({{"a", "old"}}).ok());
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small{64 << 10, original.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = store->Commit({{"a", "new"}, {"b", std::string(1 << 20, 'b')}});
  setrlimit(RLIMIT_FSIZE, &original);

  EXPECT_THAT(std::string(status.message()), HasSubstr("check the disk"));
  ASSERT_TRUE(store->Commit({{"c", "later"}}).ok());
  EXPECT_EQ(store->Load().value(), (Store::Contents{{"a", "old"}, {"c", "later"}}));
}

}  // namespace
}  // namespace ualink
