// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/core/manager.h"

#include <malloc.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <random>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/manager/core/event_journal.h"
#include "daemon/manager/store/records.h"

namespace ualink {
namespace {

// Nothing tells of a step of the wall clock, or that the store is filling up.
constexpr Duration kLongestSleep = std::chrono::seconds(5);
// Less may be no more than the time between reading two clocks.
constexpr Duration kSmallestClockStep = std::chrono::seconds(1);
// Leaves the rest of a backup's size to the state and its latest events.
constexpr size_t kHistoryBytesInBackup = 24 << 20;
// As node.proto asks of them.
constexpr Duration kAgentsRedialWithin = std::chrono::seconds(5);

FabricRecord NewFabric(const Settings& settings, bool simulated) {
  std::random_device random;
  // 0 is what a device shows when it has no metadata from a manager.
  const FabricId id(std::uniform_int_distribution<uint32_t>(1)(random));
  return {id, settings.domain, settings.profile, simulated};
}

absl::StatusOr<Intent> LoadOrBegin(Store& store, const FabricRecord& fresh) {
  ASSIGN_OR_RETURN(std::optional<Intent> intent, LoadIntent(store));
  if (!intent) return Intent{.fabric = fresh};
  const FabricRecord& stored = intent->fabric;
  if (Describe(stored) == Describe(fresh)) return *std::move(intent);
  // A state that has no node and no vPod has only its name to lose.
  if (intent->nodes.empty() && intent->vpods.empty()) {
    intent->fabric.domain = fresh.domain;
    intent->fabric.profile = fresh.profile;
    intent->fabric.simulated = fresh.simulated;
    return *std::move(intent);
  }
  return absl::FailedPreconditionError(
      fmt::format("{}: this is the state of {}, not of {}; correct the configuration, or give "
                  "another --state-dir or --store",
                  store.location(), Describe(stored), Describe(fresh)));
}

std::optional<Explanation> WarningFor(const std::optional<StoreUsage>& usage) {
  if (!usage || usage->bytes < usage->quota / 2) return std::nullopt;
  return Explanation{ConditionCode::kStoreFilling,
                     fmt::format("etcd has used {}% of its quota of {} MiB",
                                 usage->bytes * 100 / usage->quota, usage->quota >> 20),
                     "compact etcd, and run `etcdctl defrag` on each member; once it is full, "
                     "changes are refused"};
}

absl::Status NotMade(const absl::Status& error) {
  return Refuse(absl::IsAborted(error) ? Reason::kNotLeader : Reason::kNoQuorum,
                ToStd(error.message()));
}

}  // namespace

// Passes a driver's news to the manager's thread, unless the connection is gone by then.
class Manager::SwitchConnection final : public SwitchListener,
                                        public std::enable_shared_from_this<SwitchConnection> {
 public:
  SwitchConnection(Manager& manager, std::string address)
      : manager_(manager), address_(std::move(address)) {}

  void Dial(bool claim) { driver_ = manager_.dialer_(address_, manager_.term_, claim, *this); }
  void Reconnect() { driver_->Reconnect(); }
  // A delta that was made for one connection must not go out on the next.
  void Apply(const TableDelta& delta) {
    if (unread_losses_ == 0) driver_->Apply(delta);
  }

  void OnReport(SwitchReport report) override {
    Pass([this, report = std::move(report)](Reconciler& reconciler) {
      reconciler.SwitchReported(address_, report);
    });
  }
  void OnWriteResult(WriteResult result) override {
    Pass([this, result = std::move(result)](Reconciler& reconciler) {
      reconciler.SwitchAnswered(address_, result);
    });
  }
  void OnLost(std::string reason) override {
    ++unread_losses_;
    Pass([this, reason = std::move(reason)](Reconciler& reconciler) {
      --unread_losses_;
      reconciler.SwitchLost(address_, reason);
    });
  }

 private:
  void Pass(std::function<void(Reconciler&)> deliver) {
    manager_.Post([weak = weak_from_this(), deliver = std::move(deliver)] {
      if (const auto self = weak.lock()) deliver(*self->manager_.reconciler_);
    });
  }

  Manager& manager_;
  const std::string address_;
  std::atomic<int> unread_losses_ = 0;
  std::unique_ptr<SwitchDriver> driver_;
};

absl::StatusOr<std::unique_ptr<Manager>> Manager::Start(Settings settings, bool simulated,
                                                        std::unique_ptr<Store> store,
                                                        SwitchDialer dialer,
                                                        const std::string& leader) {
  ASSIGN_OR_RETURN(Intent intent, LoadOrBegin(*store, NewFabric(settings, simulated)));
  std::unique_ptr<Manager> manager(new Manager(
      std::move(store), std::move(dialer),
      IdempotencyCache(std::exchange(intent.idempotency_records, {})), !leader.empty()));
  manager->revocations_ = intent.revocations;
  auto reconciler =
      Reconciler::Start(std::move(settings), intent, *manager, manager->Now(), leader);
  if (absl::IsDataLoss(reconciler.status())) {
    return Unreadable(manager->store_->location(), std::string(reconciler.status().message()));
  }
  ASSIGN_OR_RETURN(manager->reconciler_, std::move(reconciler));
  manager->snapshot_ = manager->reconciler_->snapshot();
  manager->TrimIdempotencyCache();
  manager->thread_ = std::thread(&Manager::Run, manager.get());
  return manager;
}

Manager::Manager(std::unique_ptr<Store> store, SwitchDialer dialer,
                 IdempotencyCache idempotency_records, bool elected)
    : elected_(elected),
      store_(std::move(store)),
      dialer_(std::move(dialer)),
      idempotency_cache_(std::move(idempotency_records)) {}

Manager::~Manager() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

Time Manager::Now() const {
  return started_at_ + std::chrono::floor<Duration>(Clock::now() - started_);
}

Time Manager::WallTime() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void Manager::FollowClock() {
  const Time now = Now();
  reconciler_->SetTime(now);
  const Duration step = WallTime() - now;
  if (std::chrono::abs(step - clock_step_) < kSmallestClockStep) return;
  clock_step_ = step;
  reconciler_->SetClockStep(step);
}

void Manager::FollowStoreUsage() {
  const std::optional<Explanation> warning = WarningFor(store_->usage());
  if (std::exchange(store_warning_, warning) != warning) reconciler_->SetStoreWarning(warning);
}

void Manager::Post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  work_.notify_one();
}

template <typename Task>
auto Manager::Call(Task task) -> std::future<decltype(task())> {
  auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
  auto result = packaged->get_future();
  Post([packaged] { (*packaged)(); });
  return result;
}

void Manager::Run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    const Duration sleep =
        quiesced_ ? kLongestSleep : std::min(kLongestSleep, reconciler_->NextDeadline() - Now());
    work_.wait_for(lock, sleep, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
    const bool quiesced = quiesced_;
    lock.unlock();

    FollowClock();
    FollowStoreUsage();
    for (std::function<void()>& task : tasks) std::exchange(task, nullptr)();
    if (!quiesced) StepAndPublish();
    lock.lock();
  }
}

void Manager::Step() {
  if (store_->Confirm().ok() != leadership_error_.ok()) reconciler_->TryStore();
  reconciler_->Step();
}

void Manager::StepAndPublish() {
  Step();
  std::shared_ptr<const Snapshot> snapshot = reconciler_->snapshot();
  {
    const std::lock_guard lock(mutex_);
    if (snapshot == snapshot_) return;
    snapshot_.swap(snapshot);
  }
  published_.notify_all();
}

std::shared_ptr<const Snapshot> Manager::Read() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

std::shared_ptr<const Snapshot> Manager::ReadNext(const Snapshot& seen,
                                                  Clock::time_point deadline) const {
  std::unique_lock lock(mutex_);
  const bool changed =
      published_.wait_until(lock, deadline, [&] { return snapshot_.get() != &seen; });
  return changed ? snapshot_ : nullptr;
}

bool Manager::Responds(std::chrono::milliseconds timeout) {
  return Call([] { return true; }).wait_for(timeout) == std::future_status::ready;
}

void Manager::Wake() {
  Post([] {});
}

void Manager::Quiesce() {
  const std::lock_guard lock(mutex_);
  quiesced_ = true;
}

// Wait for the nodes' first reports: only nodes can tell us of open windows, or that our state is
// stale.
void Manager::AwaitFirstReports() const {
  const auto is_awaited = [](const auto& entry) {
    return !entry.second->answers && entry.second->state == DeviceState::kPending;
  };
  std::unique_lock lock(mutex_);
  const Clock::time_point deadline = sessions_began_ + kAgentsRedialWithin;
  if (Clock::now() >= deadline) return;
  published_.wait_until(lock, deadline,
                        [&] { return std::ranges::none_of(snapshot_->nodes, is_awaited); });
}

absl::StatusOr<std::string> Manager::Change(const ChangeRequest& request) {
  AwaitFirstReports();
  return Call([&] { return MakeChange(request); }).get();
}

absl::StatusOr<std::string> Manager::MakeChange(const ChangeRequest& request) {
  ASSIGN_OR_RETURN(const std::string request_id,
                   IdempotencyCache::KeyOf(request.tenant, request.origin.request_id));
  ASSIGN_OR_RETURN(const std::optional<std::string> first_answer,
                   idempotency_cache_.Find(request_id, request.fingerprint));
  if (first_answer) return *first_answer;

  // Take in the queued reports first, so that the plan uses them.
  Step();
  if (!leadership_error_.ok()) return NotMade(leadership_error_);
  ASSIGN_OR_RETURN(Plan plan, reconciler_->PlanFor(request.change, request.etags, request.tenant));
  if (request.validate_only) {
    plan.fabric.revision = reconciler_->snapshot()->fabric.revision;
    return request.answer(plan);
  }
  std::string answer = request.answer(plan);
  if (!request_id.empty())
    idempotency_cache_.AddTo(plan.change, request_id, request.fingerprint, answer);
  // An old backup must not bring a revoked certificate back.
  if (!plan.change.revocations.empty()) plan.change.revocations.merge(revocations());
  const absl::Status applied = reconciler_->Apply(std::move(plan), request.origin);
  if (!leadership_error_.ok()) reconciler_->TryStore();
  if (absl::IsUnknown(leadership_error_)) {
    // With no reason, since a reason says that nothing was changed.
    return absl::UnavailableError(
        fmt::format("the change may have been made: {}; send it again with the same request ID",
                    leadership_error_));
  }
  RETURN_IF_ERROR(leadership_error_.ok() ? applied : NotMade(leadership_error_));
  StepAndPublish();
  TrimIdempotencyCache();
  return answer;
}

// In transactions of its own and between steps, so that it neither fails nor delays a change.
void Manager::TrimIdempotencyCache() {
  if (!idempotency_cache_.OverBudget()) return;
  Post([this] {
    const IntentChange change = idempotency_cache_.DropAnswers();
    if (change.empty()) return;
    if (const absl::Status stored = CommitIntent(*store_, change); !stored.ok()) {
      LogWarning("old answers to request IDs stay in the store until the next start: {}", stored);
    }
    if (!idempotency_cache_.OverBudget()) return;
    // A state from before the budget can have gigabytes, which glibc would keep.
    malloc_trim(0);
    TrimIdempotencyCache();
  });
}

Intent Manager::Export() {
  Intent intent = Call([this] { return reconciler_->Export(); }).get();
  const std::shared_ptr<const Snapshot> snapshot = Read();
  intent.revocations = revocations();
  for (const auto& [revision, event] : snapshot->events) intent.events.emplace(revision, *event);
  absl::StatusOr<Store::Contents> segments =
      CopySegments(*store_, snapshot->events.begin()->first, kHistoryBytesInBackup);
  if (segments.ok()) {
    intent.history = std::make_shared<const HistoryRecords>(*std::move(segments));
  } else {
    LogWarning("the backup has only the latest events: {}", segments.status());
  }
  return intent;
}

absl::Status Manager::WriteHistory(const Store::Batch& batch) {
  return Call([&] { return store_->Commit(batch); }).get();
}

std::optional<NodeSlot> Manager::SlotOf(const std::shared_ptr<NodeSession>& session) const {
  const auto found = slots_.find(session);
  return found == slots_.end() ? std::nullopt : std::optional(found->second);
}

std::future<absl::Status> Manager::Connect(std::shared_ptr<NodeSession> session, NodeHello hello) {
  return Call([this, session = std::move(session), hello = std::move(hello)] {
    RETURN_IF_ERROR(reconciler_->NodeConnected(hello));
    if (const auto old = std::exchange(sessions_[hello.slot], session)) {
      slots_.erase(old);
      old->Close();
    }
    slots_[session] = hello.slot;
    session->Welcome(term_);
    SendRevocations(*session);
    LogInfo("{} is connected: slot {}, {} accelerators", hello.name, hello.slot,
            hello.accelerators.size());
    return absl::OkStatus();
  });
}

std::future<absl::Status> Manager::Update(std::shared_ptr<NodeSession> session, NodeUpdate update) {
  return Call([this, session = std::move(session), update = std::move(update)] {
    const std::optional<NodeSlot> slot = SlotOf(session);
    return slot ? reconciler_->NodeUpdated(*slot, update)
                : absl::AbortedError("a newer session of this node has taken over");
  });
}

void Manager::Disconnect(std::shared_ptr<NodeSession> session) {
  Post([this, session = std::move(session)] {
    if (const std::optional<NodeSlot> slot = SlotOf(session)) {
      sessions_.erase(*slot);
      slots_.erase(session);
      reconciler_->NodeLost(*slot);
    }
  });
}

void Manager::LinkProbed(AcceleratorId accelerator, size_t port) {
  Post([=, this] { reconciler_->LinkProbed(accelerator, port); });
}

void Manager::Publish(const std::function<void()>& change) {
  Call([&] {
    // In a shutdown, the sessions that end would be taken for faults.
    if (const std::lock_guard lock(mutex_); quiesced_) return;
    change();
    StepAndPublish();
  }).get();
}

void Manager::UpdateFindings(const FindingChanges& changes) {
  Publish([&] { reconciler_->UpdateFindings(changes); });
}

void Manager::Reconfigure(Settings settings) {
  Publish([&] { reconciler_->Reconfigure(std::move(settings)); });
}

void Manager::SetCertificateWarning(std::optional<CertificateWarning> warning) {
  Publish([&] { reconciler_->SetCertificateWarning(std::move(warning)); });
}

void Manager::RecordEvent(Event event) {
  Publish([&] { reconciler_->Report(std::move(event)); });
}

RevocationRecords Manager::revocations() const {
  const std::lock_guard lock(mutex_);
  return revocations_;
}

void Manager::SendRevocations(NodeSession& session) const {
  if (reconciler_->snapshot()->observe_only) return;
  for (const std::string& lists : revocations()) session.SendRevocations(lists);
}

absl::Status Manager::StoreRevocations(const std::string& lists, const RevocationRecords& replaced,
                                       Event event) {
  absl::Status stored = absl::UnavailableError("it is stopping");
  Publish([&] {
    IntentChange change{.revocations = revocations()};
    for (const std::string& old : replaced) change.revocations.erase(old);
    change.revocations.insert(lists);
    stored = Commit(change);
    if (!leadership_error_.ok()) reconciler_->TryStore();
    if (!stored.ok()) return;
    reconciler_->Report(std::move(event));
    for (const auto& [slot, session] : sessions_) SendRevocations(*session);
  });
  return stored;
}

absl::Status Manager::Commit(const IntentChange& change) {
  Store::Batch batch = EncodeChange(change);
  archive_.Add(change.archived, Now(), batch);
  const absl::Status stored = store_->Commit(batch);
  if (!stored.ok()) archive_.Refund();
  leadership_error_ = IsLeadershipError(stored) ? stored : absl::OkStatus();
  RETURN_IF_ERROR(stored);
  if (change.fabric) term_ = change.fabric->term;
  idempotency_cache_.OnStored(change);
  if (!change.revocations.empty()) {
    const std::lock_guard lock(mutex_);
    revocations_ = change.revocations;
  }
  return absl::OkStatus();
}

// The process may have been frozen since the step began. A new connection voids the write.
void Manager::Configure(NodeSlot node, const std::string& guid, const AcceleratorConfig& config) {
  if (!store_->Confirm().ok()) return sessions_.at(node)->Close();
  sessions_.at(node)->Configure(guid, config);
}

void Manager::CloseSessions() {
  {
    const std::lock_guard lock(mutex_);
    sessions_began_ = Clock::now();
  }
  slots_.clear();
  for (const auto& [slot, session] : std::exchange(sessions_, {})) session->Close();
}

void Manager::Dial(const std::string& address, bool claim) {
  (connections_[address] = std::make_shared<SwitchConnection>(*this, address))->Dial(claim);
}

void Manager::Write(const std::string& address, const TableDelta& delta) {
  if (!store_->Confirm().ok()) return Reconnect(address);
  connections_.at(address)->Apply(delta);
}

void Manager::Reconnect(const std::string& address) { connections_.at(address)->Reconnect(); }

void Manager::HangUp(const std::string& address) { connections_.erase(address); }

std::string Manager::RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) !=
      1) {
    LogError("OpenSSL has no random numbers; stopping rather than making a weak key");
    std::abort();
  }
  return bytes;
}

uint64_t Manager::RevisionMac(const std::string& secret, Revision revision) {
  const std::string text = fmt::to_string(revision);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(), nullptr);
  uint64_t revision_mac = 0;
  for (size_t i = 0; i < sizeof revision_mac; ++i) revision_mac = revision_mac << 8 | digest[i];
  return revision_mac;
}

void Manager::Report(const Event& event) { LogEvent(event); }

}  // namespace ualink
