// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lab/uallab/process.h"
#include "sim/rack.h"

namespace ualink::tls {
class Authority;
}

namespace ualink::lab {

inline constexpr char kLabDirectory[] = "/run/uallab";
// 198.18.0.0/15 is set aside for test networks.
inline constexpr char kManagementNetwork[] = "198.18.0.0/16";
inline constexpr char kManagerAddress[] = "198.18.0.1";

// One emulated machine does a whole rack's periodic work, so a large rack does it less often.
inline bool IsLarge(const Rack& rack) { return rack.accelerators() > 16; }

// A node or a switch: a network namespace of that name, with lldpd and an agent in it.
class Host {
 public:
  static Host Node(const Rack& rack, int index) { return {rack, false, index}; }
  static Host Switch(const Rack& rack, int index) { return {rack, true, index}; }
  // Nodes first.
  static std::vector<Host> All(const Rack& rack);

  const std::string& name() const { return name_; }
  bool is_switch() const { return is_switch_; }
  std::string management_address() const;
  uint64_t AcceleratorGuid(int accelerator) const;
  // Where a switch's agent keeps what a power cut loses.
  std::filesystem::path runtime_directory() const { return directory() / "run"; }
  Daemon lldpd() const;
  Daemon agent() const;

  void WriteConfiguration() const;
  absl::Status IssueCertificate(tls::Authority& authority) const;
  // While it is off: gives it a new chassis ID and new GUIDs.
  void TakeNewHardware() const;
  // Loses what a power cut would: the daemons, a node's accelerators, a switch's tables.
  absl::Status PowerOff() const;
  // lldpd says nothing until this has given it its name.
  absl::Status ConfigureLldpd() const;
  absl::Status SendLldp() const;

 private:
  Host(const Rack& rack, bool is_switch, int index);
  std::filesystem::path directory() const { return std::filesystem::path(kLabDirectory) / name_; }
  std::string lldpd_socket() const { return directory() / "lldpd.socket"; }
  // How often it has been replaced.
  uint64_t Serial() const;
  std::string NodeSettings() const;
  std::string SwitchSettings() const;

  const Rack* rack_;
  bool is_switch_;
  int index_;
  std::string name_;
};

absl::Status StartLldp(std::span<const Host> hosts);
// Each only when the one before has set up its ports.
absl::Status StartAgentsInTurn(std::span<const Host> hosts);
absl::Status PowerOn(const std::vector<Host>& hosts);

// ualfmd runs in the first namespace, where the caller's command does.
Daemon Manager();
void WriteManagerConfiguration(const Rack& rack);

// Makes a CA, and a certificate for the manager and for each host.
absl::Status IssueCertificates(const std::vector<Host>& hosts);

}  // namespace ualink::lab
