// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/manager_list.h"

#include <grpcpp/channel.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/election/v1/election.grpc.pb.h"

namespace ualink::rpc {
namespace {

using namespace std::chrono_literals;
namespace pb = election::v1;

constexpr size_t kMaxAddresses = 16;
constexpr std::chrono::seconds kFirstAnswerTimeout{1};
// Each watch is renewed, or a manager whose machine has lost power would seem to stand by for ever.
constexpr std::chrono::seconds kAskAgainAfter{30};
constexpr std::chrono::milliseconds kRetryWhileAway = 500ms;
// For a manager that refuses the watch, as one that has no election service does.
constexpr std::chrono::milliseconds kRetryWhileRefused = 4s;

}  // namespace

absl::StatusOr<std::vector<Address>> ParseAddressList(std::string_view text) {
  std::vector<std::string> items = absl::StrSplit(ToAbsl(text), ',', absl::SkipWhitespace());
  const auto has_no_colon = [](const std::string& item) { return item.find(':') == item.npos; };
  // A socket's path may have a comma.
  if (items.empty() || (text.starts_with("unix:") && std::ranges::any_of(items, has_no_colon))) {
    items = {std::string(text)};
  }
  if (items.size() > kMaxAddresses) {
    return absl::InvalidArgumentError(fmt::format("{} has {} addresses; give {} at most",
                                                  Quoted(text), items.size(), kMaxAddresses));
  }
  std::vector<Address> addresses;
  for (const std::string& item : items) {
    ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAddress(item));
  }
  return addresses;
}

std::string FormatAddressList(const std::vector<Address>& addresses) {
  std::string text;
  for (const Address& address : addresses) text += (text.empty() ? "" : ",") + address.text;
  return text;
}

ManagerList::ManagerList(std::vector<Address> addresses, Dial dial)
    : addresses_(std::move(addresses)), dial_(std::move(dial)), managers_(addresses_.size()) {}

ManagerList::Choice ManagerList::Choose() {
  std::unique_lock lock(mutex_);
  const auto any_heard = [&] { return !std::ranges::all_of(managers_, &Manager::silent); };
  if (addresses_.size() > 1 && watchers_.empty()) {
    for (size_t index = 0; index < addresses_.size(); ++index) {
      watchers_.emplace_back(std::bind_front(&ManagerList::Watch, this), index);
    }
    heard_.wait_for(lock, kFirstAnswerTimeout, any_heard);
  }
  size_t index = 0;
  do {
    index = leader_ ? *leader_ : turn_++ % addresses_.size();
  } while (!leader_ && managers_[index].silent && any_heard());
  return {index, leader_elected_.get_token(), managers_[index].superseded.get_token()};
}

absl::StatusOr<std::shared_ptr<grpc::Channel>> ManagerList::Connect(const Choice& choice) {
  if (const std::lock_guard lock(mutex_); managers_[choice.index].channel) {
    return managers_[choice.index].channel;
  }
  return dial_(addresses_[choice.index]);
}

void ManagerList::Watch(const std::stop_token& stop, size_t index) {
  for (std::chrono::milliseconds pause{0}; Pause(pause, stop);) {
    const auto channel = dial_(addresses_[index]);
    grpc::StatusCode end = grpc::UNAUTHENTICATED;
    for (bool again = channel.ok(); again;) {
      MarkSilent(index);
      grpc::ClientContext context;
      context.set_deadline(std::chrono::system_clock::now() + kAskAgainAfter);
      const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
      const auto stream = pb::Election::NewStub(*channel)->WatchLead(&context, {});
      bool answered = false;
      for (pb::Lead lead; stream->Read(&lead); answered = true) {
        RecordAnswer(index, lead.elected() && lead.leads() ? lead.term() : 0, *channel);
      }
      end = stream->Finish().error_code();
      again = answered && end == grpc::DEADLINE_EXCEEDED;
    }
    RecordAnswer(index, 0, nullptr);
    const bool is_away =
        end == grpc::UNAVAILABLE || end == grpc::CANCELLED || end == grpc::DEADLINE_EXCEEDED;
    pause = is_away ? kRetryWhileAway : kRetryWhileRefused;
  }
}

void ManagerList::MarkSilent(size_t index) {
  const std::lock_guard lock(mutex_);
  managers_[index].silent = true;
}

void ManagerList::RecordAnswer(size_t index, uint64_t term,
                               std::shared_ptr<grpc::Channel> channel) {
  std::unique_lock lock(mutex_);
  managers_[index].silent = false;
  managers_[index].channel.swap(channel);
  heard_.notify_all();
  if (std::exchange(managers_[index].term, term) == term && leader_ == index) return;
  if (leader_ == index) leader_.reset();
  if (term == 0 || (leader_ && managers_[*leader_].term >= term)) return;
  leader_ = index;
  std::vector<std::stop_source> due = {std::exchange(leader_elected_, {})};
  for (Manager& other : managers_) {
    if (&other != &managers_[index]) due.push_back(std::exchange(other.superseded, {}));
  }
  lock.unlock();
  for (std::stop_source& source : due) source.request_stop();
}

}  // namespace ualink::rpc
