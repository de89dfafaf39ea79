// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/observing.h"

#include "daemon/node/telemetry/instruments.h"

namespace ualink {
namespace {

absl::Status Refusal() {
  return absl::FailedPreconditionError(
      "its agent only observes; restart ualnoded without observe_only to let it write");
}

class ObservingBackend final : public Backend, public Instruments {
 public:
  explicit ObservingBackend(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  std::vector<std::string> Capabilities() const override { return backend_->Capabilities(); }
  std::map<std::string, std::string> Versions() const override { return backend_->Versions(); }
  absl::StatusOr<std::vector<node::v1::Accelerator>> Read() override { return backend_->Read(); }
  absl::Status Configure(const node::v1::Configure&) override { return Refusal(); }
  Instruments* instruments() override { return backend_->instruments() ? this : nullptr; }

  absl::StatusOr<std::vector<FrameCounts>> ReadCounters(const std::string& guid) override {
    return backend_->instruments()->ReadCounters(guid);
  }
  absl::StatusOr<AcceleratorHealth> ReadHealth(const std::string& guid) override {
    return backend_->instruments()->ReadHealth(guid);
  }
  absl::Status Ping(const std::string&, std::span<PathProbe>, uint32_t, Duration) override {
    return Refusal();
  }
  absl::StatusOr<std::unique_ptr<AllReduceMember>> JoinAllReduce(
      const AllReducePosition&) override {
    return Refusal();
  }

 private:
  const std::unique_ptr<Backend> backend_;
};

}  // namespace

std::unique_ptr<Backend> OnlyObserving(std::unique_ptr<Backend> backend) {
  return std::make_unique<ObservingBackend>(std::move(backend));
}

}  // namespace ualink
