// SPDX-License-Identifier: Apache-2.0
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/util/message_differencer.h>
#include <zlib.h>

#include "common/base/text.h"
#include "common/net/node_codec.h"
#include "common/net/rpc/workarounds/frame_meter.h"
#include "daemon/manager/store/backup.h"
#include "sim/simulated_rack.h"
#include "sim/ualsim/node_messages.h"
#include "tests/fuzz/target.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink::fuzz {
namespace {

using namespace std::string_literals;
namespace pb = node::v1;

// What the manager makes of it, as an agent would send that.
std::optional<pb::NodeMessage> Recoded(const pb::NodeMessage& message) {
  const auto encode = [](const auto& decoded) -> std::optional<pb::NodeMessage> {
    if (!decoded.ok()) return std::nullopt;
    pb::NodeMessage out;
    sim::Encode(*decoded, out);
    return out;
  };
  return message.has_hello() ? encode(Decode(message.hello())) : encode(Decode(message.update()));
}

bool NodeMessage(const std::string& bytes) {
  pb::NodeMessage message;
  const auto once = message.ParseFromString(bytes) ? Recoded(message) : std::nullopt;
  if (!once) return false;
  const auto twice = Recoded(*once);
  Expect(twice && google::protobuf::util::MessageDifferencer::Equals(*once, *twice),
         "the message changed on its way round");
  return true;
}

std::vector<std::string> NodeMessages() {
  SimulatedRack rack(LoadRack("rack.yaml").value());
  pb::NodeMessage hello;
  const NodeHello first = rack.Hello(0);
  AcceleratorConfig config{.stamp = {Term(1), Generation(1)},
                           .vpod = VpodId(1),
                           .ports = std::vector<PortConfig>(6, {.plane = PlaneId(1)}),
                           .exceptions = {{AcceleratorId(1), PlaneId(1)}},
                           .vpod_name = "train"};
  config.members.set(0).set(1);
  rack.Configure(0, first.accelerators[0].guid, config);
  pb::NodeMessage update;
  sim::Encode(rack.TakeUpdate(0).value(), update);
  sim::Encode(rack.Hello(0), hello);
  return {hello.SerializeAsString(), update.SerializeAsString()};
}

// With the right checksum, or no mutation would get past it.
bool Backup(const std::string& body) {
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  const auto intent = DecodeBackup(fmt::format("ualink backup {:08x}\n{}", checksum, body));
  if (!intent.ok()) return false;
  const auto again = DecodeBackup(EncodeBackup(*intent));
  Expect(again.ok() && again->nodes == intent->nodes && again->switches == intent->switches &&
             again->vpods == intent->vpods && again->drains == intent->drains,
         "the backup changed on its way round");
  return true;
}

bool Frames(const std::string& bytes) {
  const auto measure = [&](size_t piece) -> std::optional<size_t> {
    rpc::FrameMeter meter(1 << 20, /*allows_compression=*/false);
    size_t total = 0;
    for (size_t at = 0; at < bytes.size(); at += piece) {
      const absl::StatusOr<size_t> count = meter.Take(std::string_view(bytes).substr(at, piece));
      if (!count.ok()) return std::nullopt;
      total += *count;
    }
    return total;
  };
  const std::optional<size_t> whole = measure(bytes.size());
  Expect(measure(7) == whole, "the outcome depends on where the bytes are cut");
  return whole.has_value();
}

}  // namespace

std::vector<Target> MessageTargets() {
  google::protobuf::SetLogHandler(nullptr);
  const std::string backup = Sample("backup");
  const std::string data = "\0\0\x08\0\0\0\0\0\x01\0\0\0\0\x03xyz"s;
  return {
      {"node messages", NodeMessages(), NodeMessage},
      {"backups", {backup.substr(backup.find('\n') + 1)}, Backup},
      {"HTTP/2 frames", {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + data + data}, Frames},
  };
}

}  // namespace ualink::fuzz
