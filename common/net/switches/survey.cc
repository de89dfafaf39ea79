// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/survey.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/switches/dialects.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::switches {
namespace {

using enum Answer;

// Yes if any port has it.
template <typename Ports, typename Has>
Ability OnPorts(std::string name, const Ports& ports, Has has, Answer otherwise = kNo) {
  const auto count = std::ranges::count_if(ports, has);
  return {std::move(name), count > 0 ? kYes : otherwise,
          fmt::format("on {} of {}", count, Counted(ports.size(), "port"))};
}

// Any other error is itself a finding, and belongs in the report.
bool EndsSurvey(const absl::Status& status) {
  return absl::IsCancelled(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsUnauthenticated(status);
}

// A switch that fails these is still of use.
absl::Status AddTelemetry(Dialect& dialect, const SwitchReport& report,
                          std::vector<Ability>& abilities) {
  PortCounters counters;
  SwitchHealth health;
  for (const PortReport& port : report.ports) {
    counters[port.name];
    health.ports[port.name];
  }
  const absl::Status counted = dialect.ReadCounters(counters);
  if (EndsSurvey(counted)) return counted;
  abilities.push_back(
      OnPorts("counters", counters, [](const auto& port) { return !port.second.empty(); }));
  if (!counted.ok()) abilities.back().detail = std::string(counted.message());

  const absl::Status read = dialect.ReadHealth(health);
  if (EndsSurvey(read)) return read;
  if (!read.ok()) {
    abilities.push_back({"its health", kNo, std::string(read.message())});
    return absl::OkStatus();
  }
  abilities.push_back({"its serial number", health.chassis.identity.serial.empty() ? kNo : kYes});
  abilities.push_back({"its temperature", health.chassis.temperature_c ? kYes : kNo});
  const auto add = [&](std::string name, bool (*has)(const PortHealth&)) {
    abilities.push_back(
        OnPorts(std::move(name), health.ports, [&](const auto& port) { return has(port.second); }));
  };
  add("modules' serial numbers",
      [](const PortHealth& port) { return !port.module.serial.empty(); });
  add("optical power", [](const PortHealth& port) { return port.rx_power_dbm.has_value(); });
  add("corrected errors", [](const PortHealth& port) {
    return port.pre_fec_ber || port.corrected_bits || port.corrected_blocks;
  });
  return absl::OkStatus();
}

Ability Judge(const DialectSurvey& found) {
  const SwitchIdentity& identity = *found.report.identity;
  if (!identity.unusable.empty()) return {"usable", kNo, identity.unusable};
  if (identity.chassis_id.empty()) {
    return {"usable", kNo, "it tells no LLDP chassis ID; start LLDP on it"};
  }
  if (found.vlans.answer != kYes) {
    return {"usable", kUnknown, "it shows no VLAN; make one on it, and check again"};
  }
  return {"usable", kYes, "the manager can run it"};
}

void AddOpenTrunks(const SwitchReport& report, std::vector<std::string>& warnings) {
  for (const PortReport& port : report.ports) {
    const auto vlan = report.tables.access_vlans.find(port.name);
    if (vlan == report.tables.access_vlans.end() || vlan->second != kSeveralVlans ||
        !port.trunk_vlans.empty()) {
      continue;
    }
    warnings.push_back(fmt::format(
        "has a trunk on {} that carries every VLAN; list only its own in its trunk-vlans",
        port.name));
  }
}

void Describe(const gnmi::CapabilityResponse& capabilities, Survey& survey) {
  survey.gnmi_version = Printable(capabilities.gnmi_version());
  for (const int encoding : capabilities.supported_encodings()) {
    survey.encodings.push_back(gnmi::Encoding_IsValid(encoding) ? gnmi::Encoding_Name(encoding)
                                                                : fmt::to_string(encoding));
  }
  for (const gnmi::ModelData& model : capabilities.supported_models()) {
    survey.models.push_back({Printable(model.name()), Printable(model.version())});
  }
}

}  // namespace

absl::StatusOr<Survey> SurveySwitch(Connection& connection, const Access& access) {
  RETURN_IF_ERROR(LogIn(connection, access));
  Survey survey;
  gnmi::CapabilityResponse capabilities;
  const absl::Status described = connection.Capabilities(capabilities);
  if (!absl::IsUnimplemented(described)) RETURN_IF_ERROR(described);
  Describe(capabilities, survey);
  const std::unique_ptr<Dialect> dialect = ChooseDialect(connection, access, capabilities);
  absl::StatusOr<DialectSurvey> read = dialect->Survey();
  if (EndsSurvey(read.status())) return read.status();
  if (!read.ok()) {
    survey.verdict = {"usable", kNo, std::string(read.status().message())};
    return survey;
  }

  DialectSurvey& found = *read;
  const SwitchReport& report = found.report;
  const SwitchIdentity& identity = *report.identity;
  survey.dialect = identity.dialect;
  if (identity.versions.contains("software")) {
    survey.software_version = identity.versions.at("software");
  }
  survey.verdict = Judge(found);
  survey.warnings = identity.warnings;
  AddOpenTrunks(report, survey.warnings);
  survey.paths = std::move(found.paths);
  survey.abilities = {
      described.ok() ? Ability{"finding its dialect", kYes, "from Capabilities"}
                     : Ability{"finding its dialect", kNo,
                               "it has no Capabilities call, so its entry needs the key dialect"},
      found.link_changes};
  if (report.ports.empty()) return survey;
  survey.abilities.insert(
      survey.abilities.end(),
      {OnPorts(
           "LLDP neighbours", report.ports,
           [](const PortReport& port) { return !port.neighbors.empty(); }, kUnknown),
       found.vlans,
       found.leavers,
       found.addresses,
       {"locked ports", identity.unlocked_ports ? kNo : kYes,
        identity.unlocked_ports ? "so a removal waits for this switch" : ""},
       dialect->traits().skip_feature_probes
           ? Ability{"master arbitration", kYes}
           : Ability{"master arbitration", kUnknown, "only a write can tell"}});
  RETURN_IF_ERROR(AddTelemetry(*dialect, report, survey.abilities));
  return survey;
}

}  // namespace ualink::switches
