// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/hardware.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/history_tables.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

using telemetry::v1::ListHardwareRequest;
using telemetry::v1::ListHardwareResponse;

// The first two say which part it is.
std::vector<Column> HardwareColumns() {
  std::vector<Column> columns = {{"KIND", "kind"}, {"NAME", "name"}, {"DEVICE", "device"}};
  for (const auto& [heading, field] : {std::pair("PORT", "port"),
                                       {"SERIAL", "serial"},
                                       {"PART NUMBER", "part_number"},
                                       {"TEMP", "temperature_c"},
                                       {"RX DBM", "rx_power_dbm"},
                                       {"TX DBM", "tx_power_dbm"},
                                       {"CORRECTED", "corrected_blocks"},
                                       {"UNCORRECTABLE", "uncorrectable_blocks"},
                                       {"BER", "pre_fec_ber"}}) {
    columns.push_back({.heading = heading, .field = field, .only_if_used = true});
  }
  return columns;
}

Result ListHardware(Context& context) {
  ListHardwareRequest request;
  for (const auto& [field, option] : {std::pair("node", "--node"),
                                      {"switch", "--switch"},
                                      {"accelerator", "--accel"},
                                      {"kind", "--kind"},
                                      {"serial", "--serial"}}) {
    if (!context.arguments.Given(option)) continue;
    RETURN_IF_ERROR(SetField(request, field, option, context.arguments.Text(option)));
  }
  ListHardwareResponse response;
  RETURN_IF_ERROR(context.client.ListAll(request, response));
  const std::vector<Column> columns = HardwareColumns();
  Printer::List list{.columns = columns};
  for (const telemetry::v1::Hardware& part : response.hardware()) {
    Record record = MeasurementRecord(part);
    if (context.format != "json") FormatReadings(record);
    context.printer.Add(list, record);
  }
  context.printer.PrintList(std::move(list));
  if (response.hardware().empty() && context.format != "json") {
    std::cerr << fmt::format("ualctl: no {}device has reported such a part's health\n",
                             response.simulated() ? "simulated " : "");
  }
  return Exit::kDone;
}

std::vector<Command> HardwareCommands() {
  return {{.words = "hardware", .help = "Serial numbers, temperatures, light and FEC"},
          {.words = "hardware list",
           .help = "What devices report of their parts' health",
           .options = {{.name = "--node",
                        .value = "NAME",
                        .help = "Only this node, its parts and links",
                        .offer = Offer::kNodes},
                       {.name = "--switch",
                        .value = "NAME",
                        .help = "Only this switch and its links",
                        .offer = Offer::kSwitches},
                       {"--accel", "ID", "Only this accelerator and its links"},
                       {.name = "--kind",
                        .value = "KIND",
                        .help = "Only parts of this kind",
                        .choices = EnumWords(ListHardwareRequest(), "kind")},
                       {"--serial", "TEXT", "Only the part with this serial number"}},
           .examples = {"hardware list --kind switch", "hardware list --serial MT2231FT01234"},
           .run = ListHardware}};
}

const Family hardware_family(HardwareCommands);

}  // namespace

Record MeasurementRecord(const google::protobuf::Message& message) {
  Record record = ToRecord(message);
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  for (int index = 0; index < type.field_count(); ++index) {
    const google::protobuf::FieldDescriptor* field = type.field(index);
    if (field->has_optional_keyword() && !message.GetReflection()->HasField(message, field))
      record[field->name()] = nullptr;
  }
  return record;
}

void FormatReadings(Record& record) {
  const auto format = [&](const char* field, const std::function<std::string(double)>& text) {
    if (!record.contains(field)) return;
    Record& value = record[field];
    value = value.is_null() ? "" : text(value.get<double>());
  };
  format("temperature_c", [](double value) { return fmt::format("{:.0f} C", value); });
  for (const char* field : {"rx_power_dbm", "tx_power_dbm"})
    format(field, [](double value) { return fmt::format("{:.1f}", value); });
  for (const char* field : {"corrected_blocks", "uncorrectable_blocks"})
    format(field, [](double value) { return Short(value); });
  const char* trend = record.value("degrading", false) ? " degrading" : "";
  format("pre_fec_ber", [&](double value) { return fmt::format("{:.1e}{}", value, trend); });
}

absl::StatusOr<Record> FetchLinkEnds(uint32_t accelerator, uint32_t port, Client& client) {
  ListHardwareRequest request;
  request.set_accelerator(accelerator);
  request.set_port(port);
  ListHardwareResponse response;
  RETURN_IF_ERROR(client.Call(request, response));
  Record ends = Record::array();
  for (const telemetry::v1::Hardware& end : response.hardware())
    ends.push_back(MeasurementRecord(end));
  return ends;
}

void PrintLinkEnds(Record ends, Context& context) {
  for (Record& end : ends) FormatReadings(end);
  const std::vector<Column> columns = HardwareColumns();
  PrintSection(std::span(columns).subspan(2), ends, context);
}

}  // namespace ualink::ctl
