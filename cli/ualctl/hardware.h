// SPDX-License-Identifier: Apache-2.0
#pragma once

// The health of the hardware, as `hardware list`, `link show` and `link list --worst` print it.

#include "cli/ualctl/command.h"

namespace ualink::ctl {

// Like ToRecord, but what was never measured is null and not zero.
Record MeasurementRecord(const google::protobuf::Message& message);

// Turns such a record's readings into text for a table.
void FormatReadings(Record& record);

// Both ends of a link, as far as they report anything.
absl::StatusOr<Record> FetchLinkEnds(uint32_t accelerator, uint32_t port, Client& client);
void PrintLinkEnds(Record ends, Context& context);

}  // namespace ualink::ctl
