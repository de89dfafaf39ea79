// SPDX-License-Identifier: Apache-2.0
// Seeded nonsense in frames and in netlink requests. The kernel's own checks judge most of it.
#include <netlink/genl/genl.h>

#include "lab/uallab/process.h"
#include "tests/datapath/fabric.h"
#include "tests/datapath/rogue_peer.h"

namespace ualink {
namespace {

// Each of these stands for one frame.
constexpr ualink_counter kRefusals[] = {
    UALINK_CNT_RX_MALFORMED,       UALINK_CNT_RX_BAD_CRC,
    UALINK_CNT_RX_UNSUPPORTED,     UALINK_CNT_RX_WRONG_DESTINATION,
    UALINK_CNT_RX_BAD_SOURCE,      UALINK_CNT_RX_WRONG_VPOD,
    UALINK_CNT_RX_NOT_MEMBER,      UALINK_CNT_RX_BAD_CONTEXT,
    UALINK_CNT_RX_NOT_ENCRYPTED,   UALINK_CNT_RX_NO_KEY,
    UALINK_CNT_RX_BAD_TAG,         UALINK_CNT_RX_REPLAYED,
    UALINK_CNT_RX_OLD_INCARNATION, UALINK_CNT_RX_KEY_BACKLOG};

const std::string kSecret(UALINK_SECRET_BYTES, '\x5e');

class FuzzFrames : public Fabric {
 protected:
  static constexpr uint16_t kRogueId = kFirstId + 3;

  FuzzFrames() : Fabric(Wiring::kTap) {}

  uint64_t Refused() const {
    const LabAccelerator::Counters counters = b.AllCounters();
    uint64_t sum = 0;
    for (const ualink_counter reason : kRefusals) sum += counters[reason];
    return sum;
  }

  // Nothing if a bad answer has made it fail.
  static std::optional<Import> ImportFrom(RoguePeer& rogue, const Device& device, int bad_answers) {
    auto import = std::async(std::launch::async, [&] {
      std::optional<Import> made;
      ResultOf([&] { made.emplace(device, Handle{kRogueId, 1}); });
      return made;
    });
    while (import.wait_for(1ms) != std::future_status::ready) rogue.Serve(bad_answers);
    return import.get();
  }

  // Sends malformed frames to `b` as a target, and to `b` as the sender of loads into `buffer`.
  static void Round(RoguePeer& rogue, const Device& device, std::span<const Handle> windows,
                    const Region& buffer) {
    rogue.Connect(windows[0]);
    ImportFrom(rogue, device, 8);
    const std::optional<Import> import = ImportFrom(rogue, device, 0);
    ASSERT_TRUE(import);
    Queue queue(device, 256);
    for (uint64_t step = 0; step < 24; ++step) {
      for (int count = 0; count < 128; ++count) rogue.SendMalformed(windows);
      ualink_prep_load(queue.Next(), import->fd(), step, 1 + step * 25, buffer.fd(), 0);
      ualink_prep_atomic(queue.Next(), import->fd(), 8, 8, UALINK_ATOMIC_ADD, 1, 0,
                         UALINK_SQE_FETCH);
      queue.Submit();
      rogue.Serve(4);
    }
  }

  void Run(const std::string& secret) {
    constexpr size_t kBytes = RoguePeer::kWindowBytes;
    const Device device = b.Open();
    Bytes memory(5 * kBytes);
    const auto part = [&](size_t index) {
      return std::span(memory).subspan(index * kBytes, kBytes);
    };
    const Window open(device, part(1)), read_only(device, kBytes, UALINK_RIGHT_READ);
    const Window untold(device, kBytes);
    const Region buffer(device, part(3));
    const Handle windows[] = {open.handle(), read_only.handle()};

    RoguePeer rogue({kRogueId, b.id(), kVpod.value(), secret}, FuzzSeed());
    while (Refused() < 2500 * FuzzScale() && !HasFailure()) Round(rogue, device, windows, buffer);

    EXPECT_TRUE(IsZero(part(0)) && IsZero(part(2)) && IsZero(part(4)));
    EXPECT_TRUE(IsZero(read_only.bytes()) && IsZero(untold.bytes()));
    EXPECT_FALSE(IsZero(open.bytes()));
    rogue.Connect(untold.handle());
    rogue.SendAdds(untold.handle(), 0, 0, 0, 1);
    EXPECT_TRUE(Eventually([&] { return WordOf(untold) == 1; }));

    const uint64_t deep = b.Counter(UALINK_CNT_RX_FRAMES);
    fmt::print("fuzz: {} frames sent, {} passed the {}, {} refused, {} of those as malformed\n",
               rogue.sent(), deep, secret.empty() ? "CRC" : "tag", Refused(),
               b.Counter(UALINK_CNT_RX_MALFORMED));
    EXPECT_GE(deep + Refused(), rogue.sent());
    EXPECT_GT(deep, rogue.sent() * 3 / 4);
    for (const ualink_counter counter : {UALINK_CNT_RX_BAD_ACCESS, UALINK_CNT_RX_BAD_HANDLE,
                                         UALINK_CNT_RX_DUPLICATES, UALINK_CNT_RX_REORDERED}) {
      EXPECT_GT(b.Counter(counter), 0) << counter;
    }
  }
};

TEST_F(FuzzFrames, Plain) { Run(""); }

TEST_F(FuzzFrames, Encrypted) {
  b.Change([](Driver::Settings& settings) { settings.encryption = {.slots = {1, 0}, .send = 1}; },
           Driver::Secret{1, kSecret});
  Run(kSecret);
  EXPECT_GT(b.Counter(UALINK_CNT_RX_BAD_TAG), 0);
  EXPECT_GT(b.Counter(UALINK_CNT_RX_REPLAYED), 0);
}

// The switch's namespace has no other accelerators to harm.
class FuzzNetlink : public testing::Test {
 protected:
  static constexpr Guid kGuid{0xf022};

  FuzzNetlink() {
    Must(lab::InNamespace("dpsw", [&] { return (socket = Driver::OpenSocket()).status(); }));
  }

  ~FuzzNetlink() override { DeleteAll(); }

  void DeleteAll() {
    const auto all = driver.List();
    for (const Driver::Accelerator& one : all.value()) Must(driver.Delete(one.guid));
  }

  static void PutNest(nl_msg* message, int type, const std::function<void()>& fill) {
    nlattr* nest = nla_nest_start(message, type | NLA_F_NESTED);
    fill();
    nla_nest_end(message, nest);
  }

  void PutConfiguration(nl_msg* message) {
    const std::string members = BitmapToBytes(0b110);
    const uint64_t keys[] = {1 + random() % 2, 3 + random() % 2};
    nla_put_u64(message, UALINK_A_TERM, UINT64_MAX);
    nla_put_u64(message, UALINK_A_GENERATION, 1);
    nla_put_u16(message, UALINK_A_ID, 1);
    nla_put_u32(message, UALINK_A_VPOD, 1);
    nla_put(message, UALINK_A_MEMBERS, UALINK_BITMAP_BYTES, members.data());
    for (const uint16_t port : {0, 1}) {
      PutNest(message, UALINK_A_PORT, [&] {
        nla_put_u32(message, UALINK_A_PORT_INDEX, port);
        nla_put_u16(message, UALINK_A_PORT_PLANE, port);
        nla_put_u32(message, UALINK_A_PORT_WEIGHT, 1);
      });
    }
    PutNest(message, UALINK_A_ENCRYPTION, [&] {
      nla_put_u64(message, UALINK_A_ENCRYPTION_SLOT0_KEY, keys[0]);
      nla_put_u64(message, UALINK_A_ENCRYPTION_SLOT1_KEY, keys[1]);
      nla_put_u64(message, UALINK_A_ENCRYPTION_SEND_KEY, keys[random() % 2]);
    });
    nla_put_u64(message, UALINK_A_SECRET_KEY, keys[random() % 2]);
    nla_put(message, UALINK_A_SECRET, UALINK_SECRET_BYTES, kSecret.data());
  }

  // One that the driver takes as it stands.
  NlMessage GoodRequest(ualink_cmd command) {
    const bool dump = command == UALINK_CMD_PORT_GET || command == UALINK_CMD_PEER_GET;
    NlMessage request = socket->NewRequest(command, 1024, dump ? NLM_F_DUMP : 0);
    nl_msg* message = request.get();
    nla_put_u64(message, UALINK_A_GUID, kGuid.value());
    if (command == UALINK_CMD_ACCEL_NEW) {
      nla_put_string(message, UALINK_A_PROVIDER, "eth");
      nla_put_u32(message, UALINK_A_STATIONS, 1);
      nla_put_u32(message, UALINK_A_PORTS_PER_STATION, 2);
    } else if (command == UALINK_CMD_ACCEL_SET) {
      PutConfiguration(message);
    } else if (command == UALINK_CMD_PORT_BIND) {
      PutNest(message, UALINK_A_PORT, [&] {
        nla_put_u32(message, UALINK_A_PORT_INDEX, 1);
        nla_put_u32(message, UALINK_A_PORT_IFINDEX, 0);
      });
    } else if (command == UALINK_CMD_PING) {
      nla_put_u32(message, UALINK_A_PING_COUNT, 1);
      nla_put_u32(message, UALINK_A_PING_TIMEOUT_MS, 1);
      PutNest(message, UALINK_A_PATH, [&] {
        nla_put_u32(message, UALINK_A_PATH_PORT, 0);
        nla_put_u16(message, UALINK_A_PATH_PEER, 2);
      });
    }
    return request;
  }

  void Mutate(nlmsghdr* header) {
    auto* bytes = reinterpret_cast<uint8_t*>(genlmsg_attrdata(genlmsg_hdr(header), 0));
    const size_t size = genlmsg_attrlen(genlmsg_hdr(header), 0);
    for (auto changes = 1 + random() % 2; changes > 0; --changes) {
      bytes[random() % size] = random() % 2 ? random() % 32 : random();
    }
    if (random() % 8 == 0) header->nlmsg_len -= random() % size;
  }

  // Everything that anyone may read about the accelerator.
  std::string Shown() {
    std::string shown;
    Must(socket->Call(GoodRequest(UALINK_CMD_ACCEL_GET), [&](uint8_t, const Attributes& reply) {
      for (int type = UALINK_A_GUID; type <= UALINK_A_MAX; ++type) shown += reply.Bytes(type);
    }));
    return shown;
  }

  Driver driver = OpenDriver("dpsw");
  absl::StatusOr<GenlSocket> socket;
  std::mt19937 random{FuzzSeed()};
};

TEST_F(FuzzNetlink, ARefusedRequestChangesNothingAndNoReplyHasASecret) {
  constexpr ualink_cmd kCommands[] = {
      UALINK_CMD_ACCEL_SET, UALINK_CMD_PING,     UALINK_CMD_ACCEL_SET, UALINK_CMD_PORT_BIND,
      UALINK_CMD_ACCEL_SET, UALINK_CMD_PORT_GET, UALINK_CMD_PEER_GET,  UALINK_CMD_ACCEL_GET};
  uint64_t taken = 0, refused = 0;
  for (uint64_t round = 0; round < FuzzScale(); ++round) {
    for (const ualink_cmd command : {UALINK_CMD_ACCEL_NEW, UALINK_CMD_ACCEL_DEL}) {
      const NlMessage request = GoodRequest(command);
      Mutate(nlmsg_hdr(request.get()));
      socket->Call(request).IgnoreError();
    }
    DeleteAll();
    Must(socket->Call(GoodRequest(UALINK_CMD_ACCEL_NEW)));
    for (const ualink_cmd command : kCommands) Must(socket->Call(GoodRequest(command)));

    std::string before = Shown();
    for (size_t count = 0; count < 400; ++count) {
      const NlMessage request = GoodRequest(kCommands[count % std::size(kCommands)]);
      Mutate(nlmsg_hdr(request.get()));
      const bool ok = socket->Call(request).ok();
      ++(ok ? taken : refused);
      const std::string after = Shown();
      ASSERT_TRUE(ok || after == before) << "round " << round << ", request " << count;
      ASSERT_EQ(after.find(kSecret.substr(0, 8)), std::string::npos);
      before = after;
    }
  }
  fmt::print("fuzz: {} netlink requests taken, {} refused\n", taken, refused);
  EXPECT_GT(taken, 0);
  EXPECT_GT(refused, taken);
}

}  // namespace
}  // namespace ualink
