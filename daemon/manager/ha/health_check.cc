// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/health_check.h"

#include <prometheus/metric_family.h>

#include <algorithm>

#include "common/base/text.h"
#include "daemon/manager/ha/leader_controller.h"
#include "daemon/manager/ha/leader_session.h"

namespace ualink {
namespace {

std::string StatusLine(const Snapshot& now) {
  if (now.write_block) return "writes are held: " + now.write_block->Text();
  LinkCount links;
  for (const auto& [slot, node] : now.nodes) links += node->link_count;
  const auto unhealthy = std::ranges::count_if(
      now.vpods, [](const auto& vpod) { return vpod.second->health != VpodHealth::kHealthy; });
  return fmt::format(
      "{}, term {}: {} accelerators, {} of {} links up, {} vPods ({} not healthy), {} findings; "
      "devices: {} "
      "pending, {} unreachable, {} kept out",
      now.fabric.domain, now.fabric.term, now.accelerators.size(), links.up, links.total,
      now.vpods.size(), unhealthy, now.findings.size(), now.pending.size(), now.unreachable.size(),
      now.kept_out.size());
}

class ManagerMetrics final : public prometheus::Collectable {
 public:
  ManagerMetrics(LeaderController& controller, std::string domain, ManagerCredentials credentials)
      : controller_(controller), domain_(std::move(domain)), credentials_(std::move(credentials)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families;
    if (const auto handle = controller_.Acquire({.accepts_stale = true}); handle.ok()) {
      families = handle->session->metrics().Collect();
    }
    families.push_back(Flag("ualink_manager_leads", "1 while this manager takes calls.",
                            controller_.Leading().has_value()));
    families.push_back(Flag("ualink_manager_has_quorum",
                            "0 while this manager needs etcd, and reaches no quorum of it.",
                            controller_.election().state().error.ok()));
    if (prometheus::MetricFamily expiries = Expiries(); !expiries.metric.empty())
      families.push_back(std::move(expiries));
    return families;
  }

 private:
  prometheus::MetricFamily Expiries() const {
    prometheus::MetricFamily family{
        "ualink_certificate_expiry_timestamp_seconds",
        "When a certificate expires: the manager's own, or one that it saw within a day.",
        prometheus::MetricType::Gauge};
    for (const CertificateInUse& one : ListCertificates(credentials_)) {
      prometheus::ClientMetric& metric = family.metric.emplace_back();
      metric.label = {{"domain", domain_}, {"role", one.role}, {"name", Printable(one.name)}};
      metric.gauge.value = static_cast<double>(absl::ToUnixSeconds(one.expires));
    }
    return family;
  }

  prometheus::MetricFamily Flag(const char* name, const char* help, bool value) const {
    prometheus::MetricFamily family{name, help, prometheus::MetricType::Gauge};
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = {{"domain", domain_}};
    metric.gauge.value = value ? 1 : 0;
    return family;
  }

  LeaderController& controller_;
  const std::string domain_;
  const ManagerCredentials credentials_;
};

}  // namespace

HealthCheck HealthCheckOf(LeaderController& controller) {
  return {.responds = [&](auto timeout) { return controller.Responds(timeout); },
          .status =
              [&] {
                const absl::StatusOr<LeaderController::ServiceHandle> handle =
                    controller.Acquire({});
                return handle.ok() ? StatusLine(*handle->session->manager().Read())
                                   : std::string(handle.status().message());
              }};
}

std::shared_ptr<prometheus::Collectable> MetricsOf(LeaderController& controller, std::string domain,
                                                   ManagerCredentials credentials) {
  return std::make_shared<ManagerMetrics>(controller, std::move(domain), std::move(credentials));
}

}  // namespace ualink
