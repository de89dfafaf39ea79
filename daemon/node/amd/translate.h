// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/statusor.h"
#include "daemon/node/amd/ifoe.h"
#include "daemon/node/amd/settings.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink::amd {

// Checks up front for all that the device would refuse, since it would refuse only after its reset.
absl::StatusOr<Settings> ToSettings(const node::v1::AcceleratorConfig& config,
                                    const Ifoe::Shape& shape);

node::v1::AcceleratorConfig WithKeys(node::v1::AcceleratorConfig config, const Keys& keys);

// What can be told of a configuration that somebody else made. It has no term and no note.
node::v1::AcceleratorConfig DescribeForeign(const Ifoe::Config& applied, VpodId amdgpu_vpod);

}  // namespace ualink::amd
