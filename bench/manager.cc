// SPDX-License-Identifier: Apache-2.0
//
// One run of the manager's benchmark on one rack. Prints a line for each sample: NAME UNIT VALUE.
#include <grpcpp/create_channel.h>

#include <optional>
#include <set>
#include <thread>

#include "bench/child.h"
#include "common/base/log.h"
#include "sim/rack.h"
#include "sim/ualsim/listening.h"
#include "ualink/fabric/v1/fabric.grpc.pb.h"

namespace ualink::bench {
namespace {

using namespace std::chrono_literals;
namespace pb = fabric::v1;
using Clock = std::chrono::steady_clock;
using Stub = pb::Fabric::Stub;

constexpr int kVpods = 9;
constexpr int kMembers = 8;
constexpr std::chrono::seconds kRunTimeout = 300s;
// Time for the manager to finish all the work that follows an event.
constexpr auto kSettleTime = 200ms;

void Expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void Sample(std::string_view name, std::chrono::duration<double, std::milli> time) {
  fmt::print("{} ms {:.3f}\n", name, time.count());
}

std::string VpodName(int index) { return fmt::format("v{}", index); }

// One manager and one simulated rack, and the measurements on them.
class Run {
 public:
  Run(const std::string& rack_path, const std::string& disk, const std::string& scratch)
      : rack_(LoadRack(rack_path).value()),
        disk_(disk),
        scratch_(scratch),
        api_(ParseAddress("unix:" + scratch + "/api.sock").value()),
        nodes_(fmt::format("127.0.0.1:{}", sim::ReservePort("127.0.0.1").value().number)),
        devices_({"ualsim", rack_path, "--manager", nodes_, "--dir", scratch},
                 disk + "/ualsim.log") {
    Expect(devices_.ReadLine() == "ready", "ualsim did not start");
  }

  void ColdStart() {
    const std::shared_ptr<grpc::Channel> channel =
        grpc::CreateChannel(api_.target(), grpc::InsecureChannelCredentials());
    stub_ = pb::Fabric::NewStub(channel);
    pb::GetStatusRequest discovered;
    discovered.mutable_max_wait()->set_seconds(kRunTimeout.count());
    discovered.set_expect_accelerators(rack_.accelerators());
    discovered.set_expect_links(rack_.accelerators() * rack_.ports_per_accelerator());

    const auto devices_before = devices_.CpuTime();
    const auto start = Clock::now();
    manager_.emplace(
        std::vector<std::string>{"ualfmd", "--config", scratch_ + "/ualfmd.yaml", "--state-dir",
                                 disk_ + "/state", "--listen", api_.text, "--node-listen", nodes_},
        disk_ + "/ualfmd.log");
    for (; !sim::IsListening(api_); std::this_thread::sleep_for(1ms)) manager_->ExpectRunning();
    Expect(Call(&Stub::GetStatus, discovered).settled(), "the manager never found the whole rack");
    Create("all", 0, rack_.accelerators());
    Sample("cold_start", Clock::now() - start);
    Sample("cold_start_manager_cpu", manager_->CpuTime());
    Sample("cold_start_devices_cpu", devices_.CpuTime() - devices_before);
    ExpectProgrammed(rack_.accelerators());
  }

  void Idle(std::chrono::seconds time) {
    std::this_thread::sleep_for(1s);
    const auto before = manager_->CpuTime();
    std::this_thread::sleep_for(time);
    fmt::print("idle_cpu % {:.3f}\n", 100.0 * (manager_->CpuTime() - before) / time);
  }

  void CreateSmallVpods() {
    pb::DeleteVpodRequest deletion;
    deletion.set_name("all");
    Call(&Stub::DeleteVpod, deletion);
    Expect(!Await("all").has_vpod(), "the first vPod never went");
    for (int index = 0; index < kVpods; ++index) {
      Settle();
      const auto start = Clock::now();
      Create(VpodName(index), index * kMembers, kMembers);
      Sample("create_vpod", Clock::now() - start);
      ExpectProgrammed((index + 1) * kMembers);
    }
  }

  // Another link each time, so that none is held down for flapping.
  void LoseLinks() {
    for (int index = 0; index < kVpods; ++index) {
      const std::string link = fmt::format("link {}/0", index * kMembers);
      Watcher watcher(*stub_);
      Settle();
      const auto before = manager_->CpuTime();
      const auto start = Clock::now();
      devices_.WriteLine("fail " + link);
      watcher.AwaitLoss({VpodName(index)}, rack_.ports_per_accelerator());
      Sample("link_event", Clock::now() - start);
      std::this_thread::sleep_for(kSettleTime);
      Sample("link_event_cpu", manager_->CpuTime() - before);
      ExpectOk();
      devices_.WriteLine("restore " + link);
      ExpectOk();
      watcher.AwaitLoss({VpodName(index)}, 0);
    }
  }

  // A tray that loses power does not close its connections, so it is frozen first: only the nodes
  // tell of it.
  void LoseTray() {
    std::set<std::string> vpods;
    for (int index = 0; index < kVpods; ++index) vpods.insert(VpodName(index));
    devices_.WriteLine("freeze tray tray1");
    ExpectOk();
    Watcher watcher(*stub_);
    Settle();
    const auto start = Clock::now();
    devices_.WriteLine("fail tray tray1");
    watcher.AwaitLoss(vpods, rack_.switch_trays);
    Sample("tray_loss", Clock::now() - start);
    ExpectOk();
  }

  void ReportMemory() {
    std::this_thread::sleep_for(kSettleTime);
    fmt::print("peak_memory MB {:.1f}\n", static_cast<double>(manager_->PeakResidentBytes()) / 1e6);
  }

 private:
  class Watcher {
   public:
    explicit Watcher(Stub& stub) {
      context_.set_deadline(std::chrono::system_clock::now() + kRunTimeout);
      stream_ = stub.Watch(&context_, {});
      Read();
    }
    ~Watcher() { context_.TryCancel(); }

    // Until each vPod is said to have lost exactly one in `parts` of its bandwidth; for 0, nothing.
    void AwaitLoss(std::set<std::string> vpods, uint32_t parts) {
      const auto wanted = parts == 0 ? std::pair(1U, 1U) : std::pair(parts - 1, parts);
      while (!vpods.empty()) {
        const pb::WatchResponse response = Read();
        for (const pb::Event& event : response.events()) {
          if (event.kind() != pb::EVENT_KIND_VPOD_HEALTH) continue;
          if (std::pair(event.bandwidth().numerator(), event.bandwidth().denominator()) == wanted) {
            vpods.erase(event.vpods(0));
          }
        }
      }
    }

   private:
    pb::WatchResponse Read() {
      pb::WatchResponse response;
      if (stream_->Read(&response)) return response;
      throw std::runtime_error("Watch ended: " + stream_->Finish().error_message());
    }

    grpc::ClientContext context_;
    std::unique_ptr<grpc::ClientReader<pb::WatchResponse>> stream_;
  };

  template <typename Request, typename Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request) {
    grpc::ClientContext context;
    Response response;
    const grpc::Status status = (*stub_.*method)(&context, request, &response);
    Expect(status.ok(), request.GetTypeName() + ": " + status.error_message());
    return response;
  }

  pb::WaitVpodResponse Await(const std::string& name) {
    pb::WaitVpodRequest request;
    request.set_name(name);
    request.mutable_max_wait()->set_seconds(kRunTimeout.count());
    return Call(&Stub::WaitVpod, request);
  }

  void Create(const std::string& name, int first, int count) {
    pb::CreateVpodRequest request;
    request.set_name(name);
    request.mutable_options()->set_request_id("create " + name);
    for (int id = first; id < first + count; ++id) request.add_accelerators(id);
    Call(&Stub::CreateVpod, request);
    const pb::Vpod vpod = Await(name).vpod();
    Expect(vpod.state() == pb::VPOD_STATE_READY && vpod.health() == pb::VPOD_HEALTH_HEALTHY,
           fmt::format("vpod {} is not ready and healthy: {}", name, vpod.detail()));
  }

  void Settle() {
    pb::GetStatusRequest request;
    request.mutable_max_wait()->set_seconds(kRunTimeout.count());
    Expect(Call(&Stub::GetStatus, request).settled(), "the manager never settled");
    std::this_thread::sleep_for(kSettleTime / 4);
  }

  void ExpectOk() {
    const std::string answer = devices_.ReadLine();
    Expect(answer == "ok", "ualsim: " + answer);
  }

  // The devices themselves must hold what the manager has called ready.
  void ExpectProgrammed(int members) {
    const int links = members * rack_.ports_per_accelerator();
    for (const auto& [what, wanted] :
         {std::pair("macs", links), {"ports", links}, {"members", members}}) {
      devices_.WriteLine(fmt::format("count {}", what));
      const std::string held = devices_.ReadLine();
      Expect(held == std::to_string(wanted),
             fmt::format("the devices hold {} {}, not {}", held, what, wanted));
    }
  }

  const Rack rack_;
  const std::string disk_;
  const std::string scratch_;
  const Address api_;
  const std::string nodes_;
  Child devices_;
  std::optional<Child> manager_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace
}  // namespace ualink::bench

int main(int argc, char** argv) try {
  ualink::bench::Expect(argc == 5,
                        "usage: bench_manager RACK DISK_DIRECTORY MEMORY_DIRECTORY IDLE_SECONDS");
  ualink::bench::Run run(argv[1], argv[2], argv[3]);
  run.ColdStart();
  if (const int idle = std::stoi(argv[4]); idle > 0) run.Idle(std::chrono::seconds(idle));
  run.CreateSmallVpods();
  run.LoseLinks();
  run.LoseTray();
  run.ReportMemory();
} catch (const std::exception& failure) {
  return ualink::ExitStatus(absl::InternalError(failure.what()));
}
