// SPDX-License-Identifier: Apache-2.0
// What keeps tenants apart: keys, quotas, whole nodes, and not believing a node.

#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using ::testing::Not;

const Rack kThreeNodes{"small", "ualoe", 3, 4, 3, 2, 3, 2, 400'000'000'000, 1 << 30};

class Keys : public ReconcilerTest {
 protected:
  Keys() { Do(CreateVpod{.name = "secret", .accelerators = {0, 1, 4}, .encrypted = true}); }

  KeyId SentUnder(int id) { return bed_.devices().config(id)->keys->sending; }
  bool WasGiven(int id, KeyId key) { return bed_.devices().keys_given(id).contains(key); }
  void DeliverUntil(const std::function<bool()>& done) {
    while (!done()) {
      ASSERT_TRUE(bed_.Deliver());
      bed_.reconciler().Step();
    }
  }
};

TEST_F(Keys, AVpodIsReadyOnceAllSendUnderOneKeyThatOnlyTheyWereGiven) {
  EXPECT_EQ(Vpod("secret").state, VpodState::kReady);
  EXPECT_EQ(PathsInUse(0, 4), 6);
  for (int id = 0; id < 8; ++id) {
    EXPECT_EQ(WasGiven(id, SentUnder(0)), id == 0 || id == 1 || id == 4) << id;
  }
}

TEST_F(Keys, ARotationTakesNoPathOutOfUseAndErasesTheOldKey) {
  KeepTraffic(0, 4);
  for (int round = 0; round < 20; ++round) {
    const KeyId old = SentUnder(0);
    Do(RotateKey{"secret"});
    EXPECT_FALSE(bed_.devices().config(4)->keys->Has(old));
    EXPECT_EQ(SentUnder(0), SentUnder(4));
  }
  EXPECT_EQ(Vpod("secret").record.encryption->count, 21);
  EXPECT_EQ(TakeEvents(EventKind::kKeyRotated).size(), 20);
}

TEST_F(Keys, AKeyLastsItsLifetimeAndARestartNeedsNoNewOne) {
  const KeyId first = SentUnder(0);
  const int writes = bed_.device_writes;
  Restart();
  bed_.RunFor(kDefaults.key_lifetime - std::chrono::minutes(1));
  EXPECT_EQ(bed_.device_writes, writes);
  bed_.RunFor(std::chrono::minutes(1));
  EXPECT_NE(SentUnder(0), first);
}

TEST_F(Keys, ARemovalIsNotConfirmedWhileAnybodySendsUnderAKeyThatTheLeaverHad) {
  ASSERT_EQ(bed_.Change(RotateKey{"secret"}), absl::OkStatus());
  DeliverUntil([&] { return bed_.devices().keys_given(1).size() == 2; });
  ASSERT_EQ(bed_.Change(RemoveMembers{"secret", {1}}), absl::OkStatus());
  DeliverUntil([&] { return Vpod("secret").state == VpodState::kReady; });
  EXPECT_FALSE(WasGiven(1, SentUnder(0)));
  EXPECT_FALSE(WasGiven(1, SentUnder(4)));
}

TEST_F(Keys, ASilentMemberKeepsItsTrafficAndHoldsUpTheKeyButNoRemoval) {
  const KeyId old = SentUnder(0);
  bed_.SetNode(1, true, Condition::kCutOff);
  KeepTraffic(0, 4);
  Do(RemoveMembers{"secret", {1}});
  EXPECT_EQ(Vpod("secret").state, VpodState::kReady);
  ASSERT_EQ(Vpod("secret").key_pending.size(), 1);
  EXPECT_EQ(Vpod("secret").key_pending[0].name, "node1");

  bed_.SetNode(1, true);
  bed_.Drain();
  EXPECT_THAT(Vpod("secret").key_pending, IsEmpty());
  EXPECT_NE(SentUnder(4), old);
}

TEST_F(Keys, ARebootedMemberGetsANewKeyAndNeverTheOld) {
  const KeyId old = SentUnder(4);
  bed_.SetNode(1, false);
  bed_.Drain();
  bed_.SetNode(1, true);
  bed_.after_each_message = [&] {
    const auto& config = bed_.devices().config(4);
    ASSERT_FALSE(config && config->keys && config->keys->Has(old));
  };
  bed_.Drain();
  EXPECT_EQ(PathsInUse(4, 0), 6);
}

TEST_F(Keys, ANodeThatCannotEncryptIsGivenNoEncryptedVpod) {
  SimulatedRack::Traits traits = bed_.devices().node_traits(1);
  std::erase(traits.capabilities, kEncryption);
  bed_.devices().SetNodeTraits(1, traits);
  bed_.SendNode(1, false);
  bed_.Drain();
  EXPECT_EQ(bed_.devices().config(4)->vpod, kNoVpod);
  ASSERT_EQ(Vpod("secret").pending.size(), 1);
  EXPECT_THAT(Vpod("secret").pending[0].why.Text(), HasSubstr("cannot encrypt"));
  EXPECT_THAT(MessageOf(bed_.Change(AddMembers{"secret", {5}})), HasSubstr("cannot encrypt"));
  EXPECT_EQ(WhyNot(CreateVpod{.name = "more", .size = 3, .encrypted = true}),
            Reason::kNotEnoughFree);
}

TEST_F(Keys, ALayoutCannotTurnEncryptionOff) {
  EXPECT_THAT(MessageOf(bed_.Change(ApplyLayout{{{"secret", {0, 1, 4}}}})),
              HasSubstr("is encrypted, and that cannot change"));
}

class Tenants : public ReconcilerTest {
 protected:
  Tenants()
      : ReconcilerTest(kThreeNodes,
                       {.tenants = {{"acme", {4, 2}}, {"zenith", {8, 8, {"node2"}}}}}) {}

  absl::Status As(const std::string& tenant, const Request& request) {
    absl::Status status = bed_.Change(request, {}, tenant);
    bed_.Drain();
    return status;
  }
};

TEST_F(Tenants, EachSeesAndChangesOnlyItsOwn) {
  ASSERT_EQ(As("acme", CreateVpod{"a", {0}}), absl::OkStatus());
  Create("operators", {4});
  EXPECT_EQ(Vpod("a").record.tenant, "acme");
  EXPECT_EQ(TenantView(bed_.snapshot(), "acme").vpods.size(), 1);
  EXPECT_TRUE(TenantView(bed_.snapshot(), "zenith").vpods.empty());

  for (const Request& request : std::vector<Request>{
           DeleteVpod{"operators"}, AddMembers{"operators", {2}}, RemoveMembers{"operators", {4}},
           MoveMembers{"operators", "a", {4}}, MoveMembers{"a", "operators", {0}},
           UpdateVpod{"operators", {{"k", "v"}}}, RotateKey{"operators"}}) {
    EXPECT_EQ(ReasonOf(As("acme", request)), Reason::kNotFound) << request.index();
  }
  for (const Request& request : std::vector<Request>{
           CreateVpod{.name = "b", .size = 1, .tenant = "zenith"}, ApplyLayout{},
           DrainPart{{PartKind::kTray, "tray0"}}, UndrainPart{{PartKind::kTray, "tray0"}},
           ForgetPart{{PartKind::kLink, "0/0"}}, AssumeLinks{}, RestoreState{}, AdoptRack{},
           ResetRack{true}}) {
    EXPECT_EQ(ReasonOf(As("acme", request)), Reason::kNotAllowed) << request.index();
  }
  const absl::Status taken = As("acme", AddMembers{"a", {4}});
  EXPECT_EQ(ReasonOf(taken), Reason::kAcceleratorTaken);
  EXPECT_THAT(MessageOf(taken), Not(HasSubstr("operators")));
}

TEST_F(Tenants, AQuotaBindsWhoeverAsks) {
  EXPECT_EQ(ReasonOf(As("nobody", CreateVpod{"n", {0}})), Reason::kQuotaExceeded);
  ASSERT_EQ(As("acme", CreateVpod{"a", {0, 1, 2}}), absl::OkStatus());
  EXPECT_THAT(MessageOf(As("acme", AddMembers{.name = "a", .size = 2})),
              HasSubstr("would have 5 accelerators, and its quota is 4"));
  EXPECT_EQ(WhyNot(AddMembers{.name = "a", .size = 2}), Reason::kQuotaExceeded);
  ASSERT_EQ(As("acme", CreateVpod{"b", {3}}), absl::OkStatus());
  EXPECT_EQ(As("acme", MoveMembers{"a", "b", {2}}), absl::OkStatus());
  ASSERT_EQ(As("acme", RemoveMembers{"b", {2, 3}}), absl::OkStatus());
  EXPECT_THAT(MessageOf(As("acme", CreateVpod{"c", {3}})), HasSubstr("3 vpods"));
}

TEST_F(Tenants, WhatIsInQuarantineStillCounts) {
  ASSERT_EQ(As("acme", CreateVpod{"a", {0, 1, 2, 3}}), absl::OkStatus());
  bed_.SetNode(0, true, Condition::kCutOff);
  ASSERT_EQ(As("acme", DeleteVpod{.name = "a", .force = true}), absl::OkStatus());
  EXPECT_EQ(ReasonOf(As("acme", CreateVpod{"b", {4}})), Reason::kQuotaExceeded);
  bed_.SetNode(0, true);
  bed_.Drain();
  EXPECT_EQ(As("acme", CreateVpod{"b", {4}}), absl::OkStatus());
}

TEST_F(Tenants, ATenantsNodesAreForItAlone) {
  EXPECT_THAT(MessageOf(bed_.Change(CreateVpod{"x", {8}})), HasSubstr("node2, which is zenith's"));
  EXPECT_EQ(WhyNot(CreateVpod{.name = "x", .size = 9}), Reason::kNotEnoughFree);
  EXPECT_EQ(ReasonOf(As("zenith", CreateVpod{"z", {0}})), Reason::kAcceleratorUnavailable);
  ASSERT_EQ(As("zenith", CreateVpod{.name = "z", .size = 2}), absl::OkStatus());
  EXPECT_EQ(Members("z"), "8-9");
  EXPECT_EQ(WhyNot(ApplyLayout{{{"z", {8, 9}}}}), Reason::kAcceleratorUnavailable);
}

TEST_F(Tenants, AdoptionKeepsTheOwnerAndTheEncryption) {
  ASSERT_EQ(As("acme", CreateVpod{.name = "a", .accelerators = {0, 4}, .encrypted = true}),
            absl::OkStatus());
  KeepTraffic(0, 4);
  bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
  Restart();
  Do(AdoptRack{});
  EXPECT_EQ(Vpod("a").record.tenant, "acme");
  EXPECT_EQ(Vpod("a").record.encryption.value().count, 1);
}

class WholeNodes : public ReconcilerTest {
 protected:
  WholeNodes() : ReconcilerTest(kThreeNodes, {.whole_nodes = true}) {}
};

TEST_F(WholeNodes, NoChangeSplitsOne) {
  EXPECT_EQ(WhyNot(CreateVpod{"a", {0, 1}}), Reason::kSplitsNode);
  EXPECT_EQ(WhyNot(CreateVpod{.name = "a", .size = 6}), Reason::kSplitsNode);
  EXPECT_EQ(WhyNot(ApplyLayout{{{"a", {0, 1}}, {"b", {2, 3}}}}), Reason::kSplitsNode);
  bed_.devices().SetPlugged(0, false);
  bed_.Drain();
  Do(CreateVpod{.name = "a", .size = 8});
  EXPECT_EQ(Members("a"), "4-11");
  Do(CreateVpod{.name = "b", .size = 4});
  EXPECT_EQ(WhyNot(RemoveMembers{"a", {4}}), Reason::kSplitsNode);
  EXPECT_EQ(WhyNot(MoveMembers{"a", "b", {4}}), Reason::kSplitsNode);
  Do(MoveMembers{"a", "b", {4, 5, 6, 7}});
}

TEST_F(WholeNodes, AnAcceleratorThatWasLeftOutGoesToNobodyElse) {
  Do(DrainPart{{PartKind::kAccelerator, "3"}});
  Create("a", {0, 1, 2});
  Do(UndrainPart{{PartKind::kAccelerator, "3"}});
  EXPECT_EQ(WhyNot(CreateVpod{"b", {3}}), Reason::kSplitsNode);
  EXPECT_EQ(WhyNot(CreateVpod{.name = "b", .size = 9}), Reason::kNotEnoughFree);
  Do(AddMembers{"a", {3}});
}

// Node 0 is a tenant's, and says what it likes under its own name and slot. Node 1 is the victim.
class LyingNode : public ReconcilerTest {
 protected:
  LyingNode() : ReconcilerTest(kThreeNodes, {}) {
    bed_.certified = true;
    Restart();
    Create("liar", {0, 1, 2, 3});
    Create("victim", {4, 5, 6, 7});
    bed_.SetNode(0, true, Condition::kCutOff);
    bed_.Drain();
    hello_ = bed_.devices().Hello(0);
    hello_.certified = true;
  }

  absl::Status Lie() {
    absl::Status status = bed_.reconciler().NodeConnected(hello_);
    bed_.Drain();
    return status;
  }

  NodeHello hello_;
};

TEST_F(LyingNode, IsAdmittedWhenItTellsTheTruth) { EXPECT_EQ(Lie(), absl::OkStatus()); }

TEST_F(LyingNode, CannotTakeTheHardwareOfANodeThatIsAway) {
  bed_.SetNode(2, false);
  bed_.Drain();
  const NodeHello truth = hello_;
  hello_.accelerators[0].guid = bed_.devices().Guid(2, 0);
  EXPECT_THAT(MessageOf(Lie()), HasSubstr("is node2's"));
  hello_ = truth;
  hello_.chassis_id = bed_.devices().Hello(2).chassis_id;
  EXPECT_THAT(MessageOf(Lie()), HasSubstr("is node2's"));
  EXPECT_EQ(bed_.snapshot().accelerators.size(), 12);
}

TEST_F(LyingNode, CannotTakeTheIdsOfAnEmptySlot) {
  AcceleratorReport extra{.guid = "made-up", .index = 12};
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_THAT(MessageOf(bed_.reconciler().NodeUpdated(NodeSlot(0), {{extra}})), HasSubstr("room"));
  hello_.accelerator_slots = 64;
  hello_.accelerators.push_back(extra);
  EXPECT_THAT(MessageOf(Lie()), HasSubstr("room for 4"));
}

TEST_F(LyingNode, CannotTakeOrSpoilAnothersLinksByNamingItsSwitchPorts) {
  const NodeHello victim = bed_.devices().Hello(1);
  for (size_t i = 0; i < hello_.accelerators.size(); ++i) {
    hello_.accelerators[i].ports = victim.accelerators[i].ports;
  }
  KeepTraffic(4, 5);
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_EQ(Vpod("victim").health, VpodHealth::kHealthy);
  EXPECT_EQ(Accelerator(0).link_count.up, 0);
}

TEST_F(LyingNode, CannotPassForASpareThatTheSwitchesHearFirst) {
  bed_.SetNode(2, false);
  bed_.devices().ReplaceNode(2);
  bed_.SetNode(2, true, Condition::kCutOff);
  const NodeHello spare = bed_.devices().Hello(2);
  hello_.chassis_id = spare.chassis_id;
  hello_.accelerators[0].ports = spare.accelerators[0].ports;
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_EQ(Accelerator(0).link_count.up, 0);
  EXPECT_THAT(Accelerator(0).links[0].detail, HasSubstr("hears the name \"node2\""));
}

TEST_F(LyingNode, CannotHoldAllWritesWithARevisionThatItMadeUp) {
  hello_.accelerators[0].config->revision = Revision(1000);
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_EQ(bed_.snapshot().writes_held(), "");
}

TEST_F(LyingNode, ButARealRevisionStillShowsThatTheStateIsAnOldCopy) {
  const Intent copy = bed_.disk;
  Do(RemoveMembers{"victim", {7}});
  bed_.disk = copy;
  Restart();
  EXPECT_THAT(bed_.snapshot().writes_held(), HasSubstr("node1 holds revision"));
}

TEST_F(LyingNode, CannotTakeAGuidBySpellingItDifferently) {
  hello_.accelerators[0].guid = "0X0" + bed_.devices().Guid(1, 0).substr(2);
  EXPECT_THAT(MessageOf(Lie()), HasSubstr("is node1's"));
}

TEST_F(LyingNode, CannotHoldUpItsRemovalByConfirmingWhatItDoesNotHold) {
  ASSERT_EQ(Lie(), absl::OkStatus());
  Delete("liar");
  ASSERT_EQ(Vpod("liar").state, VpodState::kDeleting);
  for (AcceleratorReport& report : hello_.accelerators) {
    report.config->stamp = {bed_.snapshot().fabric.term, Generation(1'000'000)};
  }
  ASSERT_EQ(bed_.reconciler().NodeUpdated(NodeSlot(0), {hello_.accelerators}), absl::OkStatus());
  bed_.Drain();
  EXPECT_FALSE(bed_.snapshot().vpods.contains("liar"));
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kQuarantined);
}

TEST_F(LyingNode, CannotHoldUpItsRemovalByReconnecting) {
  ASSERT_EQ(Lie(), absl::OkStatus());
  Delete("liar");
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_FALSE(bed_.snapshot().vpods.contains("liar"));
}

TEST_F(LyingNode, IsNotReleasedByDisowningLinksThatASwitchStillCarries) {
  ASSERT_EQ(Lie(), absl::OkStatus());
  Do(AddMembers{"liar", {8}});
  bed_.SetNode(2, true, Condition::kCutOff);
  bed_.SetSwitch(0, true, Condition::kCutOff);
  Do(RemoveMembers{"liar", {0}});
  hello_.accelerators[0].ports.clear();
  hello_.accelerators[0].config.reset();
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kQuarantined);
  bed_.SetSwitch(0, true);
  bed_.Drain();
  EXPECT_EQ(Accelerator(0).state, AcceleratorState::kFree);
}

TEST_F(LyingNode, CannotEnterAnotherVpodWhenTheRackIsAdopted) {
  AcceleratorConfig claim = *bed_.devices().config(4);
  claim.id = Id(0);
  claim.members.set(0);
  claim.revision = claim.revision.Next();
  hello_.accelerators = {{.guid = hello_.accelerators[0].guid, .config = claim}};
  bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
  Restart();
  ASSERT_EQ(Lie(), absl::OkStatus());
  Do(AdoptRack{true});
  EXPECT_EQ(Members("victim"), "4-7");
}

TEST_F(LyingNode, CannotUseUpTheTerms) {
  const Term term = bed_.snapshot().fabric.term;
  hello_.accelerators[0].guid = "spare";
  hello_.accelerators[0].config = {.stamp = {Term(uint64_t{1} << 52)}, .fabric = FabricId(9)};
  ASSERT_EQ(Lie(), absl::OkStatus());
  EXPECT_EQ(bed_.snapshot().fabric.term, term);
}

}  // namespace
}  // namespace ualink
