// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/service.h"

#include <mutex>

#include "daemon/manager/doctor/doctor.h"
#include "ualink/doctor/v1/doctor.grpc.pb.h"

namespace ualink::doctor {
namespace {

void Describe(const Finding& finding, v1::Finding& out) {
  out.set_kind(std::string(NameOf(finding.kind)));
  out.set_part(finding.part);
  for (const NamedPart& part : finding.parts) {
    v1::NamedPart& named = *out.add_parts();
    named.set_kind(std::string(NameOf(part.level)));
    named.set_name(part.name);
  }
  out.set_ambiguous(finding.ambiguous);
  out.set_summary(finding.summary);
  out.mutable_evidence()->Add(finding.evidence.begin(), finding.evidence.end());
  out.set_links(static_cast<uint32_t>(finding.links.size()));
  for (const AffectedVpod& vpod : finding.affected) {
    v1::AffectedVpod& affected = *out.add_affected();
    affected.set_vpod(vpod.name);
    if (vpod.bandwidth) affected.set_bandwidth(vpod.bandwidth->Text());
  }
  out.set_next_step(finding.next_step);
  for (const auto& [identity, place] : finding.hardware) {
    v1::Unit& unit = *out.add_hardware();
    unit.set_serial(identity.serial);
    unit.set_part_number(identity.part_number);
    unit.set_place(place);
  }
}

class DoctorService final : public v1::Doctor::Service {
 public:
  explicit DoctorService(TelemetryHub& telemetry) : telemetry_(telemetry) {}

  grpc::Status Diagnose(grpc::ServerContext* context, const v1::DiagnoseRequest*,
                        v1::DiagnoseResponse* out) override {
    // One call per caller at a time, so that no caller can fill the queue for a diagnosis.
    const std::lock_guard reading(rpc::CurrentCaller().quota->reading);
    if (context->IsCancelled()) return grpc::Status::CANCELLED;
    const Diagnosis diagnosis = DiagnoseNow(telemetry_).diagnosis;
    for (const Finding& finding : diagnosis.findings) Describe(finding, *out->add_findings());
    out->mutable_notes()->Add(diagnosis.notes.begin(), diagnosis.notes.end());
    out->set_links(static_cast<uint32_t>(diagnosis.links));
    return grpc::Status::OK;
  }

 private:
  TelemetryHub& telemetry_;
};

}  // namespace
}  // namespace ualink::doctor

namespace ualink {

NamedService DoctorApi(TelemetryHub& telemetry) {
  return {std::make_shared<doctor::DoctorService>(telemetry),
          doctor::v1::Doctor::service_full_name()};
}

Examination DiagnoseNow(TelemetryHub& telemetry) {
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  // Samples wait only for the copy.
  doctor::Reports reports;
  telemetry.ReadWithHealth(
      [&](const Snapshot& snapshot, const LinkWindow& window, const HealthTable& health, Time now) {
        reports = doctor::GatherReports(snapshot, window, health, now);
      });
  return {reports.snapshot, doctor::Diagnose(reports)};
}

}  // namespace ualink
