// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/fabric/reconciler.h"
#include "daemon/manager/core/idempotency.h"
#include "daemon/manager/core/node_session.h"
#include "daemon/manager/core/switch_driver.h"
#include "daemon/manager/store/event_archive.h"
#include "daemon/manager/store/store.h"

namespace ualink {

struct ChangeRequest {
  Request change;
  std::vector<std::string> etags;
  bool validate_only = false;
  Origin origin;
  // The tenant that made the request; empty for an operator.
  std::string tenant;
  // Equal for requests that mean the same.
  std::string fingerprint;
  // Makes the answer, which is stored with the change if there is a request ID.
  std::function<std::string(const Plan&)> answer;
};

// Runs the reconciler on a thread of its own, which alone touches the state. All that has queued up
// is taken in before each step, so the busier it gets, the more each step covers. Every method may
// be called from any thread.
class Manager final : private Effects {
 public:
  using Clock = std::chrono::steady_clock;

  // `leader` is its name if it was elected, and otherwise empty.
  static absl::StatusOr<std::unique_ptr<Manager>> Start(Settings settings, bool simulated,
                                                        std::unique_ptr<Store> store,
                                                        SwitchDialer dialer,
                                                        const std::string& leader);
  ~Manager() override;

  bool elected() const { return elected_; }
  // It follows the steady clock from the wall-clock time of the start.
  Time Now() const;
  static Time WallTime();

  std::shared_ptr<const Snapshot> Read() const;
  // Waits until the latest snapshot is not `seen`. Null if that takes too long.
  std::shared_ptr<const Snapshot> ReadNext(const Snapshot& seen, Clock::time_point deadline) const;

  // When this returns the answer, the change is durable and Read() shows it.
  absl::StatusOr<std::string> Change(const ChangeRequest& request);

  // The parts, vPods, drains, history and revocations, for a backup.
  Intent Export();

  // As in Reconciler. When these return, Read() shows the result.
  void Reconfigure(Settings settings);
  void SetCertificateWarning(std::optional<CertificateWarning> warning);
  void RecordEvent(Event event);

  // Those that are stored. A restore adds the backup's.
  RevocationRecords revocations() const;
  // Stores `lists` in place of `replaced`, with the event, and gives them to the nodes.
  absl::Status StoreRevocations(const std::string& lists, const RevocationRecords& replaced,
                                Event event);

  // For reading the history. It is never older than a snapshot that was read before.
  const Store& store() const { return *store_; }
  absl::Status WriteHistory(const Store::Batch& batch);
  size_t archived_bytes() const { return archive_.bytes_added(); }

  // An error is the reason to end the session with.
  std::future<absl::Status> Connect(std::shared_ptr<NodeSession> session, NodeHello hello);
  std::future<absl::Status> Update(std::shared_ptr<NodeSession> session, NodeUpdate update);
  void Disconnect(std::shared_ptr<NodeSession> session);

  // Probes from this port were answered.
  void LinkProbed(AcceleratorId accelerator, size_t port);

  // When this returns, Read() shows the changes.
  void UpdateFindings(const FindingChanges& changes);

  // For the watchdog: whether the manager's thread runs a task queued now within this time.
  bool Responds(std::chrono::milliseconds timeout);

  // Makes it check at once whether it is still the leader.
  void Wake();

  // Stops acting on what devices report, so that the sessions that end in a shutdown are not taken
  // for failures.
  void Quiesce();

 private:
  class SwitchConnection;

  Manager(std::unique_ptr<Store> store, SwitchDialer dialer, IdempotencyCache idempotency_records,
          bool elected);

  void Post(std::function<void()> task);
  template <typename Task>
  auto Call(Task task) -> std::future<decltype(task())>;
  void Run();
  void Step();
  void StepAndPublish();
  void FollowClock();
  void FollowStoreUsage();
  void AwaitFirstReports() const;
  absl::StatusOr<std::string> MakeChange(const ChangeRequest& request);
  void TrimIdempotencyCache();
  void Publish(const std::function<void()>& change);
  void SendRevocations(NodeSession& session) const;
  std::optional<NodeSlot> SlotOf(const std::shared_ptr<NodeSession>& session) const;

  absl::Status Commit(const IntentChange& change) override;
  void Configure(NodeSlot node, const std::string& guid, const AcceleratorConfig& config) override;
  void CloseSessions() override;
  void Dial(const std::string& address, bool claim) override;
  void Write(const std::string& address, const TableDelta& delta) override;
  void Reconnect(const std::string& address) override;
  void HangUp(const std::string& address) override;
  std::string RandomBytes(size_t count) override;
  uint64_t RevisionMac(const std::string& secret, Revision revision) override;
  void Report(const Event& event) override;

  const bool elected_;
  const Clock::time_point started_ = Clock::now();
  const Time started_at_ = WallTime();
  const std::unique_ptr<Store> store_;

  mutable std::mutex mutex_;
  std::condition_variable work_;
  mutable std::condition_variable published_;
  std::vector<std::function<void()>> tasks_;
  std::shared_ptr<const Snapshot> snapshot_;
  Clock::time_point sessions_began_ = started_;
  RevocationRecords revocations_;
  bool quiesced_ = false;
  bool stopping_ = false;

  // Only the manager's thread uses the rest.
  ArchiveWriter archive_{/*rationed=*/elected_};
  Duration clock_step_{};
  std::optional<Explanation> store_warning_;
  absl::Status leadership_error_;  // The store's last error, if the lead or the quorum was lost.
  SwitchDialer dialer_;
  Term term_;
  IdempotencyCache idempotency_cache_;
  std::unique_ptr<Reconciler> reconciler_;
  std::map<NodeSlot, std::shared_ptr<NodeSession>> sessions_;
  std::map<std::shared_ptr<NodeSession>, NodeSlot> slots_;
  std::map<std::string, std::shared_ptr<SwitchConnection>> connections_;
  std::thread thread_;
};

}  // namespace ualink
