// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

inline MetricLabels With(MetricLabels labels, std::string name, std::string value) {
  labels.push_back({std::move(name), std::move(value)});
  return labels;
}

inline MetricLabels LabelsOfLink(const Snapshot& snapshot, const AcceleratorView& accelerator,
                                 size_t port) {
  const LinkView& view = accelerator.links[port];
  const bool known = view.far_switch && snapshot.switches.contains(*view.far_switch);
  return {{"link", fmt::format("{}/{}", accelerator.id, port)},
          {"node", snapshot.nodes.at(accelerator.node)->name},
          {"switch", known ? snapshot.switches.at(*view.far_switch)->name : ""},
          {"switch_port", view.switch_port}};
}

// A name that ends in "_total" is a counter, and any other a gauge.
class MetricsPage {
 public:
  template <typename Number>
  void Add(std::string_view name, const char* help, MetricLabels labels, Number value) {
    prometheus::MetricFamily& family = families_[name];
    if (family.name.empty()) {
      family = {fmt::format("ualink_{}", name), help,
                name.ends_with("_total") ? prometheus::MetricType::Counter
                                         : prometheus::MetricType::Gauge};
    }
    // The library escapes quotes and line ends, but one byte of bad UTF-8 would fail the scrape.
    for (auto& label : labels) label.value = Printable(label.value);
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  std::vector<prometheus::MetricFamily> Finish() && {
    std::vector<prometheus::MetricFamily> families;
    for (auto& [name, family] : families_) families.push_back(std::move(family));
    return families;
  }

 private:
  std::map<std::string_view, prometheus::MetricFamily> families_;
};

}  // namespace ualink
