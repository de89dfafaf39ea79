// SPDX-License-Identifier: Apache-2.0
// What every store must do, and what etcd's must besides. $ETCD_URL names a real etcd.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "common/base/text.h"
#include "daemon/manager/store/etcd/election.h"
#include "daemon/manager/store/etcd/fenced_store.h"
#include "daemon/manager/store/etcd/pieces.h"
#include "daemon/manager/store/sqlite_store.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using Batch = Store::Batch;
using Contents = Store::Contents;

constexpr auto kTimeout = 120s;

etcd::Url EtcdUrl() { return etcd::ParseStore(std::getenv("ETCD_URL")).value().value(); }

std::string NewDomain() {
  static int count = 0;
  return fmt::format("rack{}", ++count);
}

void Await(const std::function<bool()>& done) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeout;
  for (; !done(); std::this_thread::sleep_for(5ms)) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("never true");
  }
}

std::unique_ptr<Election> Join(const std::string& kind, const std::string& domain) {
  std::unique_ptr<Election> election =
      kind == "etcd" ? etcd::OpenElection(EtcdUrl(), domain, nullptr, kTimeout)
                     : SingleNodeElection(OpenSqliteStore(domain).value());
  election->Join({.name = "head"}, [] {});
  return election;
}

// A manager from its start to its end.
struct Leader {
  explicit Leader(std::unique_ptr<Election> joined) : election(std::move(joined)) {
    Await([&] { return (leadership = election->state().leadership) != LeadershipId::kNone; });
    store = election->OpenStore(leadership).value();
    loaded = store->Load().value();
  }
  Leader(const std::string& kind, const std::string& domain) : Leader(Join(kind, domain)) {}

  std::unique_ptr<Election> election;
  LeadershipId leadership = LeadershipId::kNone;
  std::unique_ptr<Store> store;
  Contents loaded;
};

std::string RandomBytes(size_t bytes, uint32_t seed) {
  std::minstd_rand random(seed);
  std::string noise(bytes, '\0');
  for (char& byte : noise) byte = static_cast<char>(random());
  return noise;
}

Contents After(Contents contents, const Batch& batch) {
  for (const auto& [key, value] : batch) {
    contents.erase(key);
    if (value) contents[key] = *value;
  }
  return contents;
}

Batch Many(int count, const std::optional<std::string>& value) {
  Batch batch;
  for (int i = 0; i < count; ++i) batch[fmt::format("event/{}", i)] = value;
  return batch;
}

class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  // Each batch under a leader of its own, which must find what the last one left.
  void CommitInTurn(const std::vector<Batch>& batches) {
    for (const Batch& batch : batches) {
      const Leader leader(GetParam(), domain_);
      ASSERT_TRUE(leader.loaded == expected_);
      ASSERT_EQ(leader.store->Commit(batch), absl::OkStatus());
      EXPECT_EQ(leader.store->Confirm(), absl::OkStatus());
      expected_ = After(expected_, batch);
    }
    EXPECT_TRUE(Leader(GetParam(), domain_).loaded == expected_);
  }

  const std::string domain_ = NewDomain();
  Contents expected_;
};

TEST_P(StoreContract, KeepsPutsAndErasures) {
  CommitInTurn({{{"a", "1"}, {"a/b", std::string("\0\xff", 2)}, {"empty", ""}, {"leader", "x"}},
                {{"a", "2"}, {"a/b", std::nullopt}, {"absent", std::nullopt}},
                {}});
}

TEST_P(StoreContract, TakesAsManyRecordsAsAManagerKeeps) {
  CommitInTurn({Many(20'000, RandomBytes(100, 1)), Many(19'999, std::nullopt)});
}

TEST_P(StoreContract, ALongValueGrowsShrinksAndGoes) {
  CommitInTurn({{{"long", RandomBytes(etcd::kMaxBytesInValue + 1, 1)}},
                {{"long", RandomBytes(5 << 20, 2)}, {"long/000001", "its neighbour"}},
                {{"long", RandomBytes(2 * etcd::kMaxBytesInValue, 3)}},
                {{"long", "short"}, {"other", RandomBytes(2 << 20, 4)}},
                {{"other", std::nullopt}}});
}

TEST_P(StoreContract, OneLeadersBatchesAddUp) {
  std::mt19937 random(1);
  {
    const Leader leader(GetParam(), domain_);
    for (int round = 0; round < 60; ++round) {
      Batch batch;
      for (size_t count = random() % 200; count > 0; --count) {
        std::optional<std::string>& value = batch[std::to_string(random() % 300)];
        if (random() % 4 > 0)
          value = std::string(random() % 50 == 0 ? 600'000 : 9, 'a' + round % 26);
      }
      ASSERT_EQ(leader.store->Commit(batch), absl::OkStatus()) << round;
      expected_ = After(expected_, batch);
    }
  }
  CommitInTurn({});
}

TEST_P(StoreContract, TheHistoryIsReadInPagesAndNeverLoaded) {
  Batch batch = {{"a", "state"}, {"history/b/1", "of another series"}};
  for (int i = 100; i < 300; ++i) batch[fmt::format("history/a/{}", i)] = RandomBytes(100, i);
  ASSERT_TRUE(Leader(GetParam(), domain_).store->Commit(batch).ok());
  const Leader leader(GetParam(), domain_);
  EXPECT_EQ(leader.loaded, (Contents{{"a", "state"}}));
  ASSERT_TRUE(leader.store->Commit({{"history/a/298", std::nullopt}}).ok());
  const Contents first = leader.store->ReadHistory("history/a/", "history/a/~").value();
  EXPECT_EQ(first.size(), Store::kRecordsInRead);
  EXPECT_EQ(first.begin()->first, "history/a/100");
  EXPECT_EQ(leader.store->ReadHistory("history/a/298", "history/a/~").value(),
            (Contents{{"history/a/299", RandomBytes(100, 299)}}));
}

TEST_P(StoreContract, DomainsLeadAndStoreApart) {
  const Leader neighbour(GetParam(), domain_ + "0-neighbour");
  ASSERT_TRUE(neighbour.store->Commit({{"a", "theirs"}}).ok());
  CommitInTurn({{{"b", "ours"}}});
  EXPECT_TRUE(neighbour.store->Commit({{"a", "still theirs"}}).ok());
}

INSTANTIATE_TEST_SUITE_P(Each, StoreContract, testing::Values("sqlite", "etcd"),
                         [](const auto& test) { return test.param; });

class EtcdStore : public testing::Test {
 protected:
  void PutDirectly(const Batch& writes) {
    for (const Batch& group : etcd::Group(writes, prefix_.size())) {
      etcd::pb::TxnRequest txn;
      for (const auto& [key, value] : group) etcd::AddPut(txn, prefix_ + key, value.value());
      ASSERT_TRUE(client_.Txn(txn, {kTimeout}).ok());
    }
  }

  const std::string domain_ = NewDomain();
  const std::string prefix_ = EtcdUrl().prefix + domain_ + '/';
  etcd::Client client_{EtcdUrl().members, nullptr};
};

TEST_F(EtcdStore, ALeaderThatHasNotHeardOfItsSuccessorWritesNothing) {
  const Leader first("etcd", domain_);
  // This election always confirms, like the lease of a leader that froze just after checking it.
  const std::unique_ptr<Election> stale_election = SingleNodeElection(nullptr);
  const auto store =
      etcd::OpenFencedStore(client_, prefix_, {*stale_election, first.leadership}, {}, kTimeout)
          .value();

  std::unique_ptr<Election> standby = Join("etcd", domain_);
  Await([&] { return first.election->state().candidates.size() == 2; });
  for (const Candidate& one : first.election->state().candidates) {
    if (!one.leads) first.election->AskForHandover(one.id).IgnoreError();
  }
  const Leader second(std::move(standby));
  EXPECT_TRUE(absl::IsAborted(first.store->Confirm()));
  EXPECT_TRUE(absl::IsAborted(store->Commit({{"a", "stale"}})));
  EXPECT_TRUE(absl::IsAborted(store->Commit(Many(500, "stale"))));

  ASSERT_TRUE(second.store->Commit({{"b", "new"}}).ok());
  first.election->Leave();
  second.election->Leave();
  EXPECT_EQ(Leader("etcd", domain_).loaded, (Contents{{"b", "new"}}));
}

TEST_F(EtcdStore, ALargeChangeThatIsCutShortIsWholeOrAbsent) {
  const Contents before = After({}, Many(300, "old"));
  const Batch change = Many(400, RandomBytes(2000, 1));
  ASSERT_TRUE(Leader("etcd", domain_).store->Commit(Many(300, "old")).ok());
  etcd::PartCounts counts;
  const Batch writes = etcd::SplitValues(change, counts);
  const etcd::Staged staged = etcd::Stage(writes);

  PutDirectly(staged.pieces);
  EXPECT_TRUE(Leader("etcd", domain_).loaded == before);

  PutDirectly(staged.pieces);
  PutDirectly(staged.commit_marker);
  PutDirectly(etcd::Group(writes, prefix_.size()).at(1));
  {
    const Leader finisher("etcd", domain_);
    EXPECT_TRUE(finisher.loaded == After(before, change));
    ASSERT_TRUE(finisher.store->Commit({{"event/0", "later"}}).ok());
  }
  EXPECT_TRUE(Leader("etcd", domain_).loaded ==
              After(After(before, change), {{"event/0", "later"}}));
}

TEST_F(EtcdStore, KeysThatMakeNoSenseAreReported) {
  PutDirectly({{"records/a", "1"}, {"parts/a/000002", "3"}});
  const std::unique_ptr<Election> election = Join("etcd", domain_);
  Await([&] { return election->state().leadership != LeadershipId::kNone; });
  EXPECT_THAT(election->OpenStore(election->state().leadership).status().ToString(),
              testing::HasSubstr("cannot be read (key \"parts/a/000002\""));
}

}  // namespace
}  // namespace ualink
