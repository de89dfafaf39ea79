// SPDX-License-Identifier: Apache-2.0
// What lies between the transport and a device: encapsulations, VLANs, priorities, offloads and the
// device's queue. Most of these tests choose their encapsulations themselves.
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "lab/uallab/process.h"
#include "tests/datapath/fabric.h"
#include "tests/datapath/tap.h"

namespace ualink {
namespace {

constexpr ualink_encapsulation kRaw = UALINK_ENCAPSULATION_RAW, kUdp = UALINK_ENCAPSULATION_UDP;
constexpr size_t kBulkBytes = 1 << 20;

void Use(LabAccelerator& accelerator, ualink_encapsulation encapsulation) {
  accelerator.Change([&](Driver::Settings& settings) { settings.encapsulation = encapsulation; });
}

void SetParameter(const std::string& name, int value) {
  WriteFile("/sys/module/ualink_eth/parameters/" + name, std::to_string(value));
}

// With no switch: the test takes a ping of `a` from the wire, and gives it to `b` in many forms.
class WireFormat : public Fabric {
 protected:
  WireFormat() : Fabric(Wiring::kTap) {}
  ~WireFormat() override { EXPECT_NO_THROW(SetParameter("priority", 0)); }

  // As it was on the wire, with any VLAN tag that the device had taken off.
  Frame CapturePing(ualink_encapsulation encapsulation) {
    const UniqueFd tap = OpenTapSocket(0, encapsulation);
    sockaddr_ll address = {};
    socklen_t size = sizeof(address);
    const int on = 1;
    // Only a socket for all protocols is told of tags.
    getsockname(tap.get(), reinterpret_cast<sockaddr*>(&address), &size);
    address.sll_protocol = htons(ETH_P_ALL);
    EXPECT_EQ(bind(tap.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    setsockopt(tap.get(), SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on));

    Use(a, encapsulation);
    PathProbe path = {0, AcceleratorId(b.id())};
    Must(near_host.Ping(Self(near_host, a).guid, {&path, 1}, 1, 1ms));

    Frame packet = {.bytes = std::vector<uint8_t>(256)};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(tpacket_auxdata))];
    iovec data = {packet.bytes.data(), packet.bytes.size()};
    msghdr message = {.msg_iov = &data,
                      .msg_iovlen = 1,
                      .msg_control = control,
                      .msg_controllen = sizeof(control)};
    ssize_t length = 0;
    if (!Eventually([&] { return (length = recvmsg(tap.get(), &message, MSG_DONTWAIT)) > 0; })) {
      throw std::runtime_error("no ping has left");
    }
    packet.bytes.resize(length);
    tpacket_auxdata extra = {};
    std::memcpy(&extra, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(extra));
    return extra.tp_status & TP_STATUS_VLAN_VALID ? Tagged(packet, extra.tp_vlan_tci) : packet;
  }

  static Driver::Accelerator Self(Driver& host, const LabAccelerator& accelerator) {
    const absl::StatusOr<std::vector<Driver::Accelerator>> all = host.List();
    Must(all.status());
    return *std::ranges::find(*all, AcceleratorId(accelerator.id()),
                              [](const Driver::Accelerator& one) { return one.settings.id; });
  }

  static Frame Tagged(Frame packet, uint16_t control, uint16_t type = ETH_P_8021Q) {
    packet.bytes.insert(packet.bytes.begin() + 12, 4, 0);
    packet.Put(12, 4, uint64_t{type} << 16 | control);
    return packet;
  }

  void ExpectCounted(const Frame& packet, ualink_counter counter) {
    const uint64_t before = b.Counter(counter);
    ASSERT_GT(send(to_b.get(), packet.bytes.data(), packet.bytes.size(), 0), 0);
    EXPECT_TRUE(Eventually([&] { return b.Counter(counter) > before; })) << "counter " << counter;
  }

  const UniqueFd to_b = OpenTapSocket(1);
};

TEST_F(WireFormat, UdpHasTheDocumentedHeaders) {
  SetParameter("priority", 5);
  const Frame packet = CapturePing(kUdp);
  EXPECT_EQ(packet.Get(Udp::kTos, 1), 0b101'000'10);
  EXPECT_EQ(packet.Get(Udp::kSource, 8), 0x0a'00'03'84'0a'00'03'85);
  EXPECT_EQ(ToWire(FromWire(packet).at(0), kUdp).bytes, packet.bytes);
}

TEST_F(WireFormat, ARawFrameHasAPriorityTagOnlyIfAskedTo) {
  EXPECT_EQ(CapturePing(kRaw).Get(12, 3), 0x88b5'22);
  SetParameter("priority", 5);
  EXPECT_EQ(CapturePing(kRaw).Get(12, 7), 0x8100'a000'88b5'36);
  EXPECT_THROW(SetParameter("priority", 8), std::system_error);
}

TEST_F(WireFormat, EachBadIpHeaderIsRefusedAndCountedByItsReason) {
  const Frame good = CapturePing(kUdp);
  struct Flaw {
    size_t offset, width;
    uint64_t value;
    ualink_counter reason;
  };
  for (const Flaw& flaw : {Flaw{Udp::kIp, 1, 0x65, UALINK_CNT_RX_MALFORMED},
                           {Udp::kIp, 1, 0x4f, UALINK_CNT_RX_MALFORMED},
                           {Udp::kIpLength, 2, 2000, UALINK_CNT_RX_MALFORMED},
                           {Udp::kFragment, 2, 0x2000, UALINK_CNT_RX_MALFORMED},
                           {Udp::kDestination + 1, 1, 1, UALINK_CNT_RX_WRONG_DESTINATION},
                           {Udp::kSource + 3, 1, 0x86, UALINK_CNT_RX_BAD_SOURCE}}) {
    Frame bad = good;
    bad.Put(flaw.offset, flaw.width, flaw.value);
    SealIpHeader(bad);
    ExpectCounted(bad, flaw.reason);
  }
  Frame damaged = good;
  damaged.bytes[Udp::kTos] ^= 1;
  ExpectCounted(damaged, UALINK_CNT_RX_BAD_CRC);
  for (size_t size = Udp::kPayload; size < good.bytes.size(); size += 7) {
    Frame cut = good;
    cut.bytes.resize(size);
    cut.Put(Udp::kIpLength, 2, size - Udp::kIp);
    SealIpHeader(cut);
    ExpectCounted(cut, UALINK_CNT_RX_MALFORMED);
  }
  EXPECT_EQ(b.Counter(UALINK_CNT_RX_FRAMES), 0);
  ExpectCounted(good, UALINK_CNT_RX_FRAMES);
}

TEST_F(WireFormat, FramesOfAVlanAreRefusedButAPriorityTagIsNot) {
  for (const ualink_encapsulation encapsulation : {kRaw, kUdp}) {
    const Frame good = CapturePing(encapsulation);
    const uint64_t before = b.Counter(UALINK_CNT_RX_FRAMES);
    ExpectCounted(Tagged(good, 5), UALINK_CNT_RX_WRONG_DESTINATION);
    ExpectCounted(Tagged(good, 5, ETH_P_8021AD), UALINK_CNT_RX_WRONG_DESTINATION);
    EXPECT_EQ(b.Counter(UALINK_CNT_RX_FRAMES), before);
    ExpectCounted(Tagged(good, 0x6000), UALINK_CNT_RX_FRAMES);
  }
}

TEST_F(WireFormat, AMemberOfTheEarlierVersionIsNamedAndRefusedUntilItIsUpgraded) {
  const Window window(a.Open(), 8);
  const Frame current = CapturePing(kRaw);
  Frame old = current;
  old.Put(Frame::kVersion, 1, 1);
  ExpectCounted(old, UALINK_CNT_RX_BAD_CRC);
  EXPECT_TRUE(Self(far_host, b).old_peers.none());

  old.Seal();
  ExpectCounted(old, UALINK_CNT_RX_UNSUPPORTED);
  EXPECT_EQ(Self(far_host, b).old_peers, IdBitmap(1) << a.id());
  EXPECT_EQ(ResultOf([&] { Import import(b.Open(), window.handle()); }), -EPROTONOSUPPORT);

  ExpectCounted(current, UALINK_CNT_RX_FRAMES);
  EXPECT_TRUE(Eventually([&] { return Self(far_host, b).old_peers.none(); }));
}

TEST_F(WireFormat, ACongestionMarkIsEchoed) {
  constexpr uint8_t kMarked = 3, kEcho = 4;
  const auto echoes = [](const Frame& ack) { return ack.bytes[Frame::kFlags] & kEcho; };
  Tap tap;
  Link link(a, b);
  ASSERT_EQ(link.Add(), 0);
  EXPECT_EQ(std::ranges::count_if(tap.Seen(Frame::kAck), echoes), 0);
  tap.SetFilter([](Frame& frame) {
    if (frame.type() == Frame::kRequest) frame.bytes[ETH_HLEN] |= kMarked;
    return true;
  });
  ASSERT_EQ(link.Add(), 0);
  EXPECT_GT(std::ranges::count_if(tap.Seen(Frame::kAck), echoes), 0);
}

// The test plays the switch, and a driver that knows no signals.
TEST_F(WireFormat, OnlyAMemberThatTakesSignalsIsSentAWishForThemAndTheirEcho) {
  constexpr size_t kPingFeatures = Frame::kBody + 39, kEsunUser = ETH_HLEN + 3;
  constexpr uint64_t kSignal = 3 << 13 | 5 << 7 | 9 << 1;
  for (const ualink_encapsulation encapsulation : {kRaw, kUdp}) {
    Use(b, encapsulation);
    const UniqueFd from_b = OpenTapSocket(1, encapsulation);
    const auto answer_to = [&](const Frame& packet) {
      ExpectCounted(packet, UALINK_CNT_RX_FRAMES);
      std::optional<Frame> answer;
      EXPECT_TRUE(Eventually([&] { return (answer = ReceiveFrame(from_b)).has_value(); }));
      return answer.value();
    };
    Frame ping = FromWire(CapturePing(encapsulation)).at(0);
    Frame signalled = ToWire(ping, encapsulation);
    if (encapsulation == kRaw) {
      signalled = Tagged(signalled, kSignal, 0x88b6);
    } else {
      signalled.Put(Udp::kPayload + 6, 4, (0x20U | 5) << 26 | a.id() << 16 | 9 << 10 | b.id());
    }
    const Frame echo = answer_to(signalled);
    EXPECT_EQ(echo.Get(Frame::kBody + 8, 2), kSignal);
    EXPECT_EQ(echo.bytes[kEsunUser], 0xf4);

    ping.bytes[kPingFeatures] = 0;
    ping.Seal();
    const Frame plain = answer_to(ToWire(ping, encapsulation));
    EXPECT_EQ(plain.body_length(), 8);
    EXPECT_EQ(plain.bytes[kEsunUser], 0xf0);
  }
}

// Through the switch, on plane 0 alone.
class Wire : public Fabric {
 protected:
  Wire() {
    a.Change([](Driver::Settings& settings) {
      for (size_t port = 1; port < kPlanes; ++port) settings.ports[port].drained = true;
    });
  }

  void StoreBulk() {
    Link link(a, b, kBulkBytes);
    Region source(link.importer, kBulkBytes);
    std::ranges::copy(Pattern(kBulkBytes, 1), source.bytes().begin());
    ualink_prep_store(link.queue.Next(), link.import.fd(), 0, kBulkBytes, source.fd(), 0);
    EXPECT_EQ(Drain(link.queue)[0].status, UALINK_STATUS_OK);
    EXPECT_TRUE(Equal(link.window.bytes(), source.bytes()));
  }

  static void Tc(const std::string& line) {
    lab::Batch batch("tc");
    batch.Add("dp0", line);
    Must(batch.Run());
  }

  // What the device of plane 0 has been given.
  static uint64_t PacketsSent() {
    uint64_t packets = 0;
    Must(lab::InNamespace("dp0", [&] {
      std::ifstream table("/proc/thread-self/net/dev");
      for (std::string word; table >> word && word != "a0p0:";) continue;
      for (int column = 0; column < 10; ++column) table >> packets;
      return absl::OkStatus();
    }));
    return packets;
  }
};

TEST_F(Wire, TheEncapsulationChangesUnderTraffic) {
  {
    Traffic traffic(a, b);
    for (const ualink_encapsulation encapsulation : {kUdp, kRaw, kUdp}) {
      for (LabAccelerator* accelerator : {&a, &b}) {
        Use(*accelerator, encapsulation);
        traffic.Await(100);
      }
    }
  }
  for (int counter = UALINK_CNT_TX_DROPPED; counter <= UALINK_CNT_RX_NOT_MEMBER; ++counter) {
    EXPECT_EQ(a.AllCounters()[counter] + b.AllCounters()[counter], 0) << "counter " << counter;
  }
}

TEST_F(Wire, BulkInUdpReachesTheDeviceInFewerPacketsThanFrames) {
  Use(a, kUdp);
  Use(b, kUdp);
  for (const int mtu : {9000, 1500}) {
    SetMtu(mtu);
    const uint64_t packets = PacketsSent(), frames = a.Counter(UALINK_CNT_TX_FRAMES);
    StoreBulk();
    EXPECT_GT(PacketsSent(), packets);
    EXPECT_LT(2 * (PacketsSent() - packets), a.Counter(UALINK_CNT_TX_FRAMES) - frames) << mtu;
  }
  EXPECT_EQ(b.Counter(UALINK_CNT_RX_BAD_CRC) + b.Counter(UALINK_CNT_RX_MALFORMED), 0);
}

TEST_F(Wire, BulkWaitsForASlowDeviceAndDoesNotOverflowItsQueue) {
  SetParameter("queue_bytes", 16 << 10);
  Tc("qdisc add dev a0p0 root tbf rate 8mbit burst 16k limit 96k");
  StoreBulk();
  Tc("qdisc del dev a0p0 root");
  SetParameter("queue_bytes", 1 << 20);
  EXPECT_EQ(a.Counter(UALINK_CNT_TX_DROPPED) + a.Counter(UALINK_CNT_TX_LOST), 0);
}

}  // namespace
}  // namespace ualink
