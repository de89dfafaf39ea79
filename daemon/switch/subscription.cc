// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/subscription.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/value.h"
#include "common/net/gnmi/wire.h"
#include "daemon/switch/requests.h"

namespace ualink::switchd {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;
using namespace std::chrono_literals;

// A parsed leaf takes about 1.5 KB, and the manager may be parsing a notification from every switch
// at once. This also keeps a message well under gRPC's usual limit of 4 MiB.
constexpr size_t kMaxLeavesPerNotification = 256;
constexpr nanoseconds kCounterInterval = 10s;
// gRPC tells a thread that is not reading or writing of a cancelled call only when asked.
constexpr nanoseconds kCancelCheckInterval = 5s;
// Longer intervals count as this, so that no time overflows.
constexpr nanoseconds kMaxInterval = 24h * 365;

absl::StatusOr<nanoseconds> Interval(uint64_t count) {
  const nanoseconds interval(std::min<uint64_t>(count, kMaxInterval.count()));
  if (interval == 0ns || interval >= kMinSampleInterval) return interval;
  return absl::InvalidArgumentError(fmt::format(
      "an interval of {} ns is too short; use at least {} ms", count, kMinSampleInterval.count()));
}

bool IsCounter(const oc::Location& leaf) { return oc::IsCounter(leaf.node->leaf->field); }

// Leaves that are read on a timer.
struct Sampler {
  std::vector<oc::Location> leaves;
  nanoseconds interval;
  // With this, a sample omits unchanged values, except once in each such time.
  std::optional<nanoseconds> repeat_unchanged_every;
  // False for the heartbeat of leaves whose deletion the feed reports.
  bool reports_deletes = true;

  Clock::time_point next_sample;
  Clock::time_point next_repeat;
  std::map<oc::Location, oc::Value> last;

  std::vector<oc::LeafValue> Filter(std::vector<oc::LeafValue> sample, Clock::time_point now) {
    next_sample = std::max(next_sample + interval, now + interval / 2);
    if (!reports_deletes) return sample;
    const bool repeat = !repeat_unchanged_every || now >= next_repeat;
    if (repeat) next_repeat = now + repeat_unchanged_every.value_or(0ns);

    std::vector<oc::LeafValue> to_send;
    std::map<oc::Location, oc::Value> before = std::exchange(last, {});
    for (oc::LeafValue& reading : sample) {
      last.emplace(reading.location, *reading.value);
      const auto old = before.extract(reading.location);
      if (repeat || !old || old.mapped() != reading.value) to_send.push_back(std::move(reading));
    }
    for (const auto& [location, value] : before) to_send.push_back({location, std::nullopt});
    return to_send;
  }
};

std::vector<oc::LeafValue> Joined(std::span<std::vector<oc::LeafValue>> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  std::vector<oc::LeafValue> all;
  all.reserve(
      std::transform_reduce(parts.begin(), parts.end(), size_t{0}, std::plus(), std::ranges::size));
  for (auto& part : parts) std::ranges::move(part, std::back_inserter(all));
  return all;
}

// One Subscribe call: sends the current values, and then changes, samples or answers to polls.
class Subscription {
 public:
  Subscription(Switch& target, SubscribeStream& stream, ReadOptions options)
      : target_(target), stream_(stream), options_(std::move(options)) {}

  absl::Status Run(const gnmi::SubscriptionList& list) {
    const bool streams = list.mode() == gnmi::SubscriptionList::STREAM;
    for (const gnmi::Subscription& subscription : list.subscription()) {
      ASSIGN_OR_RETURN(std::vector<oc::Location> leaves, Expand(subscription.path()));
      if (streams) {
        RETURN_IF_ERROR(Schedule(subscription, std::move(leaves)));
      } else {
        unsampled_.insert(unsampled_.end(), leaves.begin(), leaves.end());
      }
    }
    std::ranges::sort(unsampled_);
    unsampled_.erase(std::unique(unsampled_.begin(), unsampled_.end()), unsampled_.end());

    if (streams) feed_ = target_.Watch();
    RETURN_IF_ERROR(Synchronize(list.updates_only()));
    if (list.mode() == gnmi::SubscriptionList::POLL) return ServePolls(list.updates_only());
    return streams ? ServeStream() : absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<oc::Location>> Expand(const gnmi::Path& path) {
    ASSIGN_OR_RETURN(const std::vector<oc::Location> tops, options_.Resolve(path));
    std::vector<oc::Location> leaves;
    for (const oc::Location& top : tops) {
      ASSIGN_OR_RETURN(const std::vector<oc::Location> below, options_.Select(top));
      leaves.insert(leaves.end(), below.begin(), below.end());
    }
    return leaves;
  }

  absl::Status Schedule(const gnmi::Subscription& subscription, std::vector<oc::Location> leaves) {
    ASSIGN_OR_RETURN(const nanoseconds interval, Interval(subscription.sample_interval()));
    ASSIGN_OR_RETURN(const nanoseconds heartbeat, Interval(subscription.heartbeat_interval()));
    Sampler sampler{.interval = std::max<nanoseconds>(interval, kMinSampleInterval)};
    if (subscription.suppress_redundant()) {
      sampler.repeat_unchanged_every = heartbeat == 0ns ? kMaxInterval : heartbeat;
    }

    if (subscription.mode() == gnmi::SAMPLE) {
      sampler.leaves = std::exchange(leaves, {});
    } else if (subscription.mode() != gnmi::ON_CHANGE) {
      std::ranges::copy_if(leaves, std::back_inserter(sampler.leaves), IsCounter);
      std::erase_if(leaves, IsCounter);
      if (interval == 0ns) sampler.interval = kCounterInterval;
    } else if (!leaves.empty() && std::ranges::all_of(leaves, IsCounter)) {
      return oc::InvalidAt(leaves.front(), "counters have no ON_CHANGE; use SAMPLE");
    }
    if (!sampler.leaves.empty()) samplers_.push_back(std::move(sampler));

    for (const oc::Location& leaf : leaves) {
      unsampled_.push_back(leaf);
      watched_[static_cast<size_t>(leaf.node->leaf->field)][leaf.node].push_back(leaf.keys);
    }
    if (heartbeat != 0ns && !leaves.empty()) {
      samplers_.push_back({.leaves = leaves, .interval = heartbeat, .reports_deletes = false});
    }
    return absl::OkStatus();
  }

  // Sends every current value, then sync_response.
  absl::Status Synchronize(bool updates_only) {
    std::vector<Sampler*> samplers;
    for (Sampler& sampler : samplers_) {
      sampler.next_sample = Clock::now() + (sampler.reports_deletes ? 0ns : sampler.interval);
      if (sampler.reports_deletes) samplers.push_back(&sampler);
    }
    ASSIGN_OR_RETURN(Snapshot snapshot, Read(unsampled_, samplers));
    const std::vector<oc::LeafValue> readings = Collect(snapshot, unsampled_.size(), samplers);
    if (!updates_only) RETURN_IF_ERROR(Send(snapshot.timestamp, readings));
    gnmi::SubscribeResponse response;
    response.set_sync_response(true);
    return Write(response);
  }

  absl::Status ServePolls(bool updates_only) {
    for (gnmi::SubscribeRequest request; stream_.Read(request);) {
      if (!request.has_poll()) {
        return absl::InvalidArgumentError(
            "after the first message, a POLL stream takes only polls");
      }
      RETURN_IF_ERROR(Synchronize(updates_only));
    }
    return absl::OkStatus();
  }

  absl::Status ServeStream() {
    while (!stream_.IsCancelled()) {
      Clock::time_point deadline = Clock::now() + kCancelCheckInterval;
      for (const Sampler& sampler : samplers_) deadline = std::min(deadline, sampler.next_sample);
      feed_->Wait(deadline);
      ASSIGN_OR_RETURN(const ChangeBatches batches, feed_->Take());
      RETURN_IF_ERROR(SendChanges(batches));
      RETURN_IF_ERROR(SendDueSamples());
    }
    return absl::CancelledError();
  }

  absl::Status SendDueSamples() {
    const Clock::time_point now = Clock::now();
    std::vector<Sampler*> due;
    for (Sampler& sampler : samplers_) {
      if (sampler.next_sample <= now) due.push_back(&sampler);
    }
    if (due.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(Snapshot snapshot, Read({}, due));
    RETURN_IF_ERROR(SendChanges(snapshot.earlier_changes));
    return Send(snapshot.timestamp, Collect(snapshot, 0, due));
  }

  // One read for all, since each read of counters asks the kernel for every port.
  absl::StatusOr<Snapshot> Read(std::vector<oc::Location> leaves,
                                std::span<Sampler* const> samplers) {
    for (const Sampler* sampler : samplers) {
      leaves.insert(leaves.end(), sampler->leaves.begin(), sampler->leaves.end());
    }
    return target_.Read(leaves, feed_.get());
  }

  static std::vector<oc::LeafValue> Collect(Snapshot& snapshot, size_t unsampled_count,
                                            std::span<Sampler* const> samplers) {
    const Clock::time_point now = Clock::now();
    std::span values(snapshot.values);
    const auto take = [&](size_t count) {
      return Joined(std::exchange(values, values.subspan(count)).first(count));
    };
    std::vector<std::vector<oc::LeafValue>> parts;
    parts.push_back(take(unsampled_count));
    for (Sampler* sampler : samplers) {
      parts.push_back(sampler->Filter(take(sampler->leaves.size()), now));
    }
    return Joined(parts);
  }

  absl::Status SendChanges(const ChangeBatches& batches) {
    for (const std::shared_ptr<const ChangeBatch>& batch : batches) {
      std::vector<oc::LeafValue> readings;
      for (const ChangeBatch::Item& item : batch->items) {
        const auto matches = [&](const oc::Keys& pattern) { return item.keys.Matches(pattern); };
        for (const auto& [node, patterns] : watched_[static_cast<size_t>(item.field)]) {
          if (std::ranges::any_of(patterns, matches))
            readings.push_back({{node, item.keys}, item.value});
        }
      }
      RETURN_IF_ERROR(Send(batch->timestamp, readings));
    }
    return absl::OkStatus();
  }

  absl::Status Send(int64_t timestamp, std::span<const oc::LeafValue> readings) {
    while (!readings.empty()) {
      const auto part = readings.first(std::min(readings.size(), kMaxLeavesPerNotification));
      readings = readings.subspan(part.size());

      google::protobuf::Arena arena;
      auto& response = *google::protobuf::Arena::CreateMessage<gnmi::SubscribeResponse>(&arena);
      gnmi::Notification& notification = *response.mutable_update();
      options_.FillHeader(timestamp, notification);
      for (const oc::LeafValue& reading : part) {
        if (reading.value) {
          oc::EncodeUpdates(reading.location, {&reading, 1}, options_.encoding(),
                            *notification.mutable_update());
        } else {
          oc::EncodePath(reading.location, *notification.add_delete_());
        }
      }
      RETURN_IF_ERROR(Write(response));
    }
    return absl::OkStatus();
  }

  absl::Status Write(const gnmi::SubscribeResponse& response) {
    return stream_.Write(response) ? absl::OkStatus() : absl::CancelledError();
  }

  Switch& target_;
  SubscribeStream& stream_;
  ReadOptions options_;
  std::vector<oc::Location> unsampled_;
  std::vector<Sampler> samplers_;
  // The patterns of the ON_CHANGE leaves, by field.
  std::array<std::map<const oc::Node*, std::vector<oc::Keys>>, oc::kFieldCount> watched_;
  std::shared_ptr<ChangeFeed> feed_;
};

}  // namespace

absl::Status HandleSubscribe(Switch& target, SubscribeStream& stream) {
  gnmi::SubscribeRequest request;
  if (!stream.Read(request) || request.subscribe().subscription().empty()) {
    return absl::InvalidArgumentError("the first message must subscribe to at least one path");
  }
  const gnmi::SubscriptionList& list = request.subscribe();
  if (!gnmi::SubscriptionList::Mode_IsValid(list.mode())) {
    return absl::UnimplementedError("that mode is not supported; use STREAM, ONCE or POLL");
  }
  ASSIGN_OR_RETURN(ReadOptions options, ReadOptions::From(list.prefix(), list.encoding(),
                                                          list.use_models(), request.extension()));
  return Subscription(target, stream, std::move(options)).Run(list);
}

}  // namespace ualink::switchd
