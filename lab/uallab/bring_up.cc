// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/bring_up.h"

#include <chrono>
#include <cstdlib>
#include <fstream>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "lab/uallab/cables.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 8192;
constexpr int kDefaultMtu = 9000;
// Software emulation on a busy host may get a small part of one core.
constexpr char kDiscoverySeconds[] = "1800";

fs::path RunningRackPath() { return fs::path(kLabDirectory) / "rack.yaml"; }

int Links(const Rack& rack) { return rack.accelerators() * rack.ports_per_accelerator(); }

void Progress(std::string_view step) {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point start = Clock::now();
  fmt::print(stderr, "lab: {:3} s  {}\n", (Clock::now() - start) / std::chrono::seconds(1), step);
}

// The usual time slice is over before an emulated process has done much, and on a busy host a
// rack's daemons would spend their time on being switched. Linux 6.6 replaced the first two files
// with the third.
void LengthenTimeSlices() {
  const fs::path scheduler = "/sys/kernel/debug/sched";
  std::ofstream(scheduler / "latency_ns") << 100'000'000;
  std::ofstream(scheduler / "min_granularity_ns") << 50'000'000;
  std::ofstream(scheduler / "base_slice_ns") << 50'000'000;
}

absl::Status Wire(const Rack& rack) {
  Batch create("ip");
  Batch raise("ip");
  create.Add("", "link add mgmt up type bridge");
  create.Add("", fmt::format("address add {}/16 dev mgmt", kManagerAddress));
  for (const Host& host : Host::All(rack)) {
    create.Add("", "netns add " + host.name());
    create.Add("",
               fmt::format("link add name {0} up master mgmt type veth peer name mgmt0 netns {0}",
                           host.name()));
    raise.Add(host.name(), "link set lo up");
    raise.Add(host.name(), fmt::format("address add {}/16 dev mgmt0", host.management_address()));
    raise.Add(host.name(), "link set mgmt0 up");
  }
  const std::string options =
      fmt::format("mtu {} group {} numtxqueues 1 numrxqueues 1", kDefaultMtu, kPortGroup);
  for (const Rack::Cable& cable : rack.Cables()) {
    std::string switch_name = rack.SwitchName(cable.switch_index);
    create.Add("", fmt::format("link add name {} netns {} up {} type veth peer name {} netns {} {}",
                               cable.node_port_name(), Rack::NodeName(cable.node), options,
                               cable.switch_port_name(), switch_name, options));
    raise.Add(switch_name, fmt::format("link set {} up", cable.switch_port_name()));
  }
  RETURN_IF_ERROR(create.Run());
  return raise.Run();
}

absl::Status AwaitDiscovery(const Rack& rack) {
  absl::Status status =
      RunToEnd({"sh", "-c", "ualctl \"$@\" >/dev/null", "ualctl", "status", "--wait", "--timeout",
                kDiscoverySeconds, "--expect-accels", std::to_string(rack.accelerators()),
                "--expect-links", std::to_string(Links(rack))});
  if (status.ok()) return status;
  RunToEnd({"sh", "-c", fmt::format("tail -n 5 {}/*/ual*.log >&2", kLabDirectory)}).IgnoreError();
  return absl::DeadlineExceededError("the rack was not discovered; the daemons' logs are above");
}

}  // namespace

absl::StatusOr<Rack> LoadLabRack(const std::string& path) {
  ASSIGN_OR_RETURN(Rack rack, LoadRack(path));
  if (Links(rack) > kMaxLinks) {
    return absl::InvalidArgumentError(
        fmt::format("{}: the rack has {} links, and the lab builds at most {}; use a smaller rack, "
                    "or ualfmd --simulate",
                    path, Links(rack), kMaxLinks));
  }
  return rack;
}

absl::StatusOr<Rack> LoadRunningRack() {
  if (!fs::exists(RunningRackPath())) {
    return absl::FailedPreconditionError("no rack runs here; run this command inside lab/run");
  }
  return LoadRack(RunningRackPath());
}

absl::Status BringUp(const std::string& rack_path) {
  if (!std::getenv("UALLAB_KERNEL")) {
    return absl::FailedPreconditionError(
        "a rack is built only in the lab; use lab/run --rack FILE");
  }
  ASSIGN_OR_RETURN(Rack rack, LoadLabRack(rack_path));
  if (!fs::create_directory(kLabDirectory)) {
    return absl::AlreadyExistsError("a rack runs here already; start another with lab/run");
  }
  fs::copy_file(rack_path, RunningRackPath());

  Progress(fmt::format("wiring {} nodes to {} switches with {} links", rack.nodes, rack.switches(),
                       Links(rack)));
  RETURN_IF_ERROR(Wire(rack));

  Progress("starting the manager, and an agent on each switch");
  if (IsLarge(rack)) LengthenTimeSlices();
  const std::vector<Host> hosts = Host::All(rack);
  RETURN_IF_ERROR(IssueCertificates(hosts));
  WriteManagerConfiguration(rack);
  RETURN_IF_ERROR(Manager().Start());
  for (const Host& host : hosts) host.WriteConfiguration();
  // The order keeps a busy host from falling ever further behind. lldpd reads all its ports again
  // whenever one has changed, so the bridges are filled first. And TLS handshakes that run all at
  // once would all time out, and start again.
  RETURN_IF_ERROR(StartAgentsInTurn(std::span(hosts).subspan(rack.nodes)));
  Progress("starting lldpd on each node and switch");
  RETURN_IF_ERROR(StartLldp(hosts));
  Progress("starting an agent on each node");
  RETURN_IF_ERROR(StartAgentsInTurn(std::span(hosts).first(rack.nodes)));

  Progress("waiting for the manager to discover the rack by LLDP");
  RETURN_IF_ERROR(AwaitDiscovery(rack));
  Progress("the rack is up");
  return absl::OkStatus();
}

}  // namespace ualink::lab
