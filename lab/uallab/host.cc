// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/host.h"

#include <lldp-const.h>
#include <net/if.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/lldp/lldpd_client.h"
#include "common/net/tls/authority.h"
#include "daemon/node/ualink/driver.h"

namespace ualink::lab {
namespace {

namespace fs = std::filesystem;

constexpr int kNodePort = 9340;
constexpr int kGnmiPort = 9339;

fs::path ManagerDirectory() { return fs::path(kLabDirectory) / "manager"; }

absl::Status DeleteAccelerators() {
  ASSIGN_OR_RETURN(Driver driver, Driver::Open());
  ASSIGN_OR_RETURN(auto accelerators, driver.List());
  for (const Driver::Accelerator& one : accelerators) RETURN_IF_ERROR(driver.Delete(one.guid));
  return absl::OkStatus();
}

absl::Status DeleteBridge() {
  return if_nametoindex("br0") == 0 ? absl::OkStatus() : RunToEnd({"ip", "link", "del", "br0"});
}

// The whole rack's daemons start together, which on a busy host takes minutes.
absl::Status AwaitStart(const Daemon& daemon, const std::function<bool()>& has_started) {
  constexpr std::chrono::minutes kStartTimeout{15};
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  while (!has_started()) {
    if (!daemon.IsRunning()) {
      return absl::InternalError(fmt::format("a daemon has ended; see {}", daemon.log_path()));
    }
    if (std::chrono::steady_clock::now() > deadline) {
      return absl::DeadlineExceededError(
          fmt::format("a daemon is still starting after {} minutes; see {}", kStartTimeout.count(),
                      daemon.log_path()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return absl::OkStatus();
}

// Fails unless this thread's network namespace has a TCP socket. The table's first line is a
// header.
absl::Status HasTcpSocket() {
  std::ifstream table("/proc/thread-self/net/tcp");
  std::string line;
  return std::getline(table, line) && std::getline(table, line) ? absl::OkStatus()
                                                                : absl::NotFoundError("");
}

}  // namespace

Host::Host(const Rack& rack, bool is_switch, int index)
    : rack_(&rack),
      is_switch_(is_switch),
      index_(index),
      name_(is_switch ? rack.SwitchName(index) : Rack::NodeName(index)) {}

std::vector<Host> Host::All(const Rack& rack) {
  std::vector<Host> hosts;
  for (int index = 0; index < rack.nodes; ++index) hosts.push_back(Node(rack, index));
  for (int index = 0; index < rack.switches(); ++index) hosts.push_back(Switch(rack, index));
  return hosts;
}

std::string Host::management_address() const {
  return fmt::format("198.18.{}.{}", is_switch_ ? 1 : 2 + index_ / 250, index_ % 250 + 1);
}

uint64_t Host::Serial() const {
  uint64_t serial = 0;
  std::ifstream(directory() / "serial") >> serial;
  return serial;
}

uint64_t Host::AcceleratorGuid(int accelerator) const {
  return Rack::Guid(index_, accelerator) + (Serial() << 32);
}

void Host::TakeNewHardware() const {
  const uint64_t next = Serial() + 1;
  std::ofstream(directory() / "serial") << next << '\n';
  WriteConfiguration();
}

Daemon Host::lldpd() const {
  // Not lldpcli as the start-up helper: only root can read it on the host. Each change of a setting
  // makes lldpd read all its ports again, so it gets them last. Without "-H 0" it goes through
  // them for each frame too.
  return {directory(),
          name_,
          {"lldpd", "-d", "-k", "-i", "-S", "lab", "-L", "/bin/true", "-u", lldpd_socket(), "-m",
           management_address(), "-I", "!*", "-H", "0"}};
}

Daemon Host::agent() const {
  return {directory(),
          name_,
          {is_switch_ ? "ualswitchd" : "ualnoded", "--config", directory() / "config.yaml"}};
}

std::string Host::NodeSettings() const {
  std::string text = fmt::format("nfd_directory: {0}\ncdi_directory: {0}\n", directory().string());
  text +=
      fmt::format("slot: {}\nmanager: {}:{}\naccelerators:\n", index_, kManagerAddress, kNodePort);
  if (IsLarge(*rack_)) text.insert(0, "probe_interval_ms: 60000\n");
  for (int accelerator = 0; accelerator < rack_->accelerators_per_node; ++accelerator) {
    std::vector<std::string> ports;
    for (int port = 0; port < rack_->ports_per_accelerator(); ++port) {
      ports.push_back(Rack::Cable{.accelerator = accelerator, .port = port}.node_port_name());
    }
    text += fmt::format(
        "  - guid: {}\n    memory: {}KB\n    ports_per_station: {}\n    ports: [{}]\n",
        ToString(Guid(AcceleratorGuid(accelerator))), rack_->accelerator_memory_bytes / 1000,
        rack_->ports_per_station, fmt::join(ports, ", "));
  }
  return text;
}

std::string Host::SwitchSettings() const {
  return fmt::format(
      "tray: {}\nslot: {}\nbridge: br0\nports: [swp*]\nlisten: {}:{}\nruntime_dir: {}\n",
      rack_->TrayOf(index_), rack_->SlotOf(index_), management_address(), kGnmiPort,
      runtime_directory().string());
}

void Host::WriteConfiguration() const {
  fs::create_directories(directory());
  std::ofstream(directory() / "config.yaml")
      << fmt::format("name: {}\ndomain: \"{}\"\nprofile: {}\nlldpd_socket: {}\ntls: {}\n", name_,
                     rack_->name, rack_->profile, lldpd_socket(), (directory() / "tls").string())
      << fmt::format("state_dir: {}\n", (directory() / "state").string())
      << (is_switch_ ? SwitchSettings() : NodeSettings());
}

absl::Status Host::IssueCertificate(tls::Authority& authority) const {
  tls::Identity identity{is_switch_ ? tls::Role::kSwitch : tls::Role::kNode, name_};
  identity.domain = rack_->name;
  std::vector<std::string> addresses;
  if (is_switch_) {
    addresses = {management_address()};
  } else {
    identity.slot = static_cast<uint16_t>(index_);
  }
  return authority.Issue(identity, addresses, tls::kDefaultDays, directory() / "tls").status();
}

absl::Status Host::PowerOff() const {
  RETURN_IF_ERROR(agent().Stop(SIGKILL));
  RETURN_IF_ERROR(lldpd().Stop(SIGKILL));
  fs::remove(lldpd_socket());
  fs::remove_all(runtime_directory());
  return InNamespace(name_, is_switch_ ? DeleteBridge : DeleteAccelerators);
}

absl::Status Host::ConfigureLldpd() const {
  absl::StatusOr<std::unique_ptr<LldpdClient>> client;
  RETURN_IF_ERROR(AwaitStart(lldpd(), [&] {
    client = LldpdClient::Connect(lldpd_socket());
    return client.ok() && LldpAtom(lldpctl_get_configuration((*client)->get()));
  }));
  LldpdClient& lldpd = **client;
  LldpAtom settings(lldpctl_get_configuration(lldpd.get()));
  auto set = [&](lldpctl_key_t key, const char* value) {
    return lldpctl_atom_set_str(settings.get(), key, value) != nullptr;
  };
  const std::string chassis = Serial() == 0 ? name_ : fmt::format("{}-spare{}", name_, Serial());
  if (!settings || !set(lldpctl_k_config_hostname, name_.c_str()) ||
      !set(lldpctl_k_config_cid_string, chassis.c_str())) {
    return lldpd.LastError();
  }
  RETURN_IF_ERROR(lldpd.Configure(lldpctl_k_config_lldp_portid_type, LLDP_PORTID_SUBTYPE_IFNAME));
  if (IsLarge(*rack_)) RETURN_IF_ERROR(lldpd.Configure(lldpctl_k_config_tx_interval, 300));
  RETURN_IF_ERROR(lldpd.Configure(lldpctl_k_config_paused, 0));
  settings.reset(lldpctl_get_configuration(lldpd.get()));
  return settings && set(lldpctl_k_config_iface_pattern, is_switch_ ? "swp*" : "a*p*")
             ? absl::OkStatus()
             : lldpd.LastError();
}

absl::Status Host::SendLldp() const {
  ASSIGN_OR_RETURN(const std::unique_ptr<LldpdClient> client, LldpdClient::Connect(lldpd_socket()));
  return client->TransmitNow();
}

absl::Status StartLldp(std::span<const Host> hosts) {
  for (const Host& host : hosts) RETURN_IF_ERROR(host.lldpd().Start());
  for (const Host& host : hosts) RETURN_IF_ERROR(host.ConfigureLldpd());
  // Those that began first were not heard. lldpd answers once its ports are open.
  for (auto host = hosts.rbegin(); host != hosts.rend(); ++host) RETURN_IF_ERROR(host->SendLldp());
  return absl::OkStatus();
}

absl::Status StartAgentsInTurn(std::span<const Host> hosts) {
  for (const Host& host : hosts) {
    RETURN_IF_ERROR(host.agent().Start());
    // An agent listens or dials once its ports are set up.
    RETURN_IF_ERROR(
        AwaitStart(host.agent(), [&] { return InNamespace(host.name(), HasTcpSocket).ok(); }));
  }
  return absl::OkStatus();
}

absl::Status PowerOn(const std::vector<Host>& hosts) {
  RETURN_IF_ERROR(StartLldp(hosts));
  for (const Host& host : hosts) RETURN_IF_ERROR(host.agent().Start());
  return absl::OkStatus();
}

Daemon Manager() {
  return {ManagerDirectory(),
          "",
          {"ualfmd", "--config", ManagerDirectory() / "config.yaml", "--state-dir",
           ManagerDirectory() / "state", "--listen", "unix:/run/ualink/ualfmd.sock",
           "--node-listen", fmt::format("{}:{}", kManagerAddress, kNodePort)}};
}

void WriteManagerConfiguration(const Rack& rack) {
  fs::create_directories(ManagerDirectory());
  std::ofstream file(ManagerDirectory() / "config.yaml");
  file << fmt::format("domain: \"{}\"\nprofile: {}\nmanagement_prefixes: [{}]\ntls: {}\n",
                      rack.name, rack.profile, kManagementNetwork,
                      (ManagerDirectory() / "tls").string());
  if (IsLarge(rack)) file << "counter_interval_seconds: 300\n";
  if (const char* encapsulation = std::getenv("UALLAB_ENCAPSULATION")) {
    file << fmt::format("encapsulation: {}\n", Quoted(encapsulation));
  }
}

absl::Status IssueCertificates(const std::vector<Host>& hosts) {
  ASSIGN_OR_RETURN(const auto authority, tls::Authority::Create(fs::path(kLabDirectory) / "ca"));
  for (const Host& host : hosts) RETURN_IF_ERROR(host.IssueCertificate(*authority));
  return authority
      ->Issue({tls::Role::kManager, "manager"}, {kManagerAddress, "127.0.0.1"}, tls::kDefaultDays,
              ManagerDirectory() / "tls")
      .status();
}

}  // namespace ualink::lab
