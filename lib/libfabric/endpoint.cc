// SPDX-License-Identifier: Apache-2.0
#include "lib/libfabric/endpoint.h"

#include <ctime>

namespace ualink::ofi {
namespace {

// Asking for notices takes a system call, which polling should seldom pay for.
constexpr int64_t kNoticesEveryMs = 50;

constexpr uint64_t kUnsupportedFlags = FI_FENCE | FI_TRIGGER | FI_COMMIT_COMPLETE | FI_MULTICAST;

// Of many small sends to one peer in a row, the first few leave at once, and the others in groups.
constexpr unsigned kPromptSends = 4;
constexpr unsigned kSendsPerGroup = 32;

// Rings take nearly all of an endpoint's memory, and Open MPI opens a second one for RMA alone.
bool NeedsRings(const fi_info& info) {
  return info.caps & (FI_MSG | FI_TAGGED) || !info.domain_attr || info.domain_attr->cq_data_size;
}

int64_t CoarseMilliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context) try
    : DomainObject(domain, FI_CLASS_EP, CommonOps<Endpoint>(), context),
      capabilities_(info.caps),
      transmit_flags_(info.tx_attr ? info.tx_attr->op_flags : 0),
      receive_flags_(info.rx_attr ? info.rx_attr->op_flags : 0),
      inbox_(domain.device, NeedsRings(info) ? domain.settings.peers : 0),
      engine_(domain.device, domain.pins),
      peers_(domain.device, inbox_, engine_),
      reporter_(*this),
      sender_(domain, inbox_, reporter_),
      receiver_(domain.settings.unexpected_bytes, engine_, peers_, reporter_,
                [this](const Peer& peer) {
                  return capabilities_ & FI_SOURCE && addresses_
                             ? (*addresses_)->IndexOf(peer.address())
                             : FI_ADDR_NOTAVAIL;
                }),
      rings_(inbox_, peers_, std::bind_front(&Receiver::Consume, &receiver_)),
      one_sided_(engine_, sender_, reporter_) {
  domain.keys.StartPublishing(inbox_.layout());
} catch (const Error& error) {
  Complain("cannot open an endpoint", error.result());
}

Endpoint::~Endpoint() {
  Catch([&] {
    Submit();
    return 0;
  });
  reporter_.Unbind();
  domain().keys.StopPublishing(inbox_.layout());
}

int Endpoint::Bind(fid_t other, uint64_t flags) {
  const auto own = [&](auto& object) -> auto& {
    if (&object.domain() != &domain()) throw Error(-EINVAL);
    return object;
  };
  switch (other->fclass) {
    case FI_CLASS_AV:
      if (addresses_) return -FI_EINVAL;
      addresses_.emplace(own(As<AddressVector>(other)));
      return 0;
    case FI_CLASS_CQ:
      return reporter_.Bind(own(As<CompletionQueue>(other)), flags);
    case FI_CLASS_CNTR:
      return reporter_.Bind(own(As<Counter>(other)), flags);
    case FI_CLASS_EQ:
      return 0;
    default:
      return -FI_EINVAL;
  }
}

int Endpoint::Control(int command, void* argument) {
  if (command == FI_ENABLE) return addresses_ ? 0 : -FI_ENOAV;
  if (command != FI_GETOPSFLAG && command != FI_SETOPSFLAG) return -FI_ENOSYS;
  uint64_t& given = *static_cast<uint64_t*>(argument);
  const uint64_t side = given & (FI_TRANSMIT | FI_RECV);
  if (side != FI_TRANSMIT && side != FI_RECV) return -FI_EINVAL;
  uint64_t& defaults = side == FI_RECV ? receive_flags_ : transmit_flags_;
  if (command == FI_GETOPSFLAG) {
    given = defaults;
  } else {
    defaults = given & ~side;
  }
  return 0;
}

int Endpoint::GetName(void* address, size_t* length) {
  return CopyAddress(inbox_.address(), address, length);
}

int Endpoint::GetOption(int level, int name, void* value, size_t* length) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  if (std::exchange(*length, sizeof(size_t)) < sizeof(size_t)) return -FI_ETOOSMALL;
  *static_cast<size_t*>(value) = receiver_.min_multi_receive;
  return 0;
}

int Endpoint::SetOption(int level, int name, const void* value, size_t length) {
  if (level != FI_OPT_ENDPOINT || name != FI_OPT_MIN_MULTI_RECV) return -FI_ENOPROTOOPT;
  if (length != sizeof(size_t)) return -FI_EINVAL;
  receiver_.min_multi_receive = *static_cast<const size_t*>(value);
  return 0;
}

// After success Open MPI waits for FI_ECANCELED, which a matched receive never gets.
ssize_t Endpoint::Cancel(void* context) { return receiver_.Cancel(context) ? 0 : -FI_ENOENT; }

Peer& Endpoint::PeerAt(fi_addr_t index) {
  const Address* address = addresses_ ? (*addresses_)->Find(index) : nullptr;
  if (!address) throw Error(-EINVAL);
  if (index >= peers_by_index_.size()) peers_by_index_.resize(index + 1);
  Peer*& peer = peers_by_index_[index];
  // An index may have been removed, and given to another address.
  if (!peer || KeyOf(peer->address().inbox) != KeyOf(address->inbox)) peer = &peers_.Find(*address);
  return *peer;
}

uint64_t Endpoint::TransmitFlags(const Call& call) const {
  return call.flags.value_or(transmit_flags_) | call.added_flags;
}

Completion Endpoint::CompletionOf(const Call& call, size_t length) const {
  const uint64_t flags = TransmitFlags(call);
  if (flags & kUnsupportedFlags) throw Error(-EOPNOTSUPP);
  if (length > (flags & FI_INJECT ? kMaxEagerBytes : UALINK_MAX_LENGTH)) throw Error(-EINVAL);
  return {.entry = {.op_context = call.context, .flags = call.kind, .len = length},
          .wanted = !call.silent && reporter_.Wanted(FI_TRANSMIT, flags)};
}

ssize_t Endpoint::Send(const Call& call) {
  const uint64_t flags = TransmitFlags(call);
  // Only an offer's completion waits for a matching receive.
  const bool offered =
      call.buffer.size() > kMaxEagerBytes || (flags & FI_MATCH_COMPLETE && !call.silent);
  const bool wants_credit = flags & FI_DELIVERY_COMPLETE && !offered && !call.silent;
  const bool has_data = flags & FI_REMOTE_CQ_DATA;
  const Sender::Send send = {
      .peer = &PeerAt(call.peer),
      .record = {.kind = offered ? Record::Kind::kOffer : Record::Kind::kMessage,
                 .flags = static_cast<uint16_t>((call.kind & FI_TAGGED ? Record::kTagged : 0) |
                                                (has_data ? Record::kHasData : 0) |
                                                (wants_credit ? Record::kWantsCredit : 0)),
                 .tag = call.tag,
                 .data = has_data ? call.data : 0},
      .payload = call.buffer,
      .completion = CompletionOf(call, call.buffer.size())};

  // An inject must not wait here: its caller need never call again.
  if (!(flags & FI_INJECT) && !sender_.is_full()) {
    sender_.SendOrQueue(send);
  } else if (!sender_.TrySend(send)) {
    return send.peer->error() != 0 ? -ErrnoOf(send.peer->error()) : TryAgain();
  }
  run_length_ = std::exchange(run_peer_, send.peer) == send.peer ? run_length_ + 1 : 1;
  const bool held_back =
      !offered && !(flags & FI_INJECT) && send.completion.wanted && MayHoldBack();
  return Posted(held_back ? flags | FI_MORE : flags);
}

// A system call and a frame cost far more than a small message. One whose completion the caller is
// going to poll for can wait for that call, and share them with the messages after it.
bool Endpoint::MayHoldBack() const {
  return !has_slept_ && run_length_ > kPromptSends && run_length_ % kSendsPerGroup != 0;
}

ssize_t Endpoint::Receive(const Call& call) {
  const bool tagged = call.kind & FI_TAGGED;
  const uint64_t flags =
      call.flags.value_or(tagged ? receive_flags_ & ~FI_MULTI_RECV : receive_flags_);
  if (flags & (tagged ? FI_MULTI_RECV : FI_PEEK | FI_CLAIM | FI_DISCARD)) return -FI_EBADFLAGS;
  Receiver::Request request = {.selector = {.tag = call.tag, .ignore = call.ignore},
                               .context = call.context,
                               .buffer = call.buffer,
                               .flags = (flags & ~(FI_MSG | FI_TAGGED)) | call.kind};
  if ((flags & (FI_CLAIM | FI_PEEK)) == FI_CLAIM) {
    receiver_.ReceiveClaimed(request);
    return Posted(flags);
  }

  Peer* source = nullptr;
  if (capabilities_ & FI_DIRECTED_RECV && call.peer != FI_ADDR_UNSPEC) {
    source = &PeerAt(call.peer);
    request.selector.source = source->id();
  }
  if (flags & FI_PEEK) {
    Progress();
    receiver_.Peek(request);
    return Posted(flags);
  }
  receiver_.Post(request);
  if (source && source->error() != 0) source->Fail(source->error());
  return Posted(flags);
}

std::optional<OneSided::Access> Endpoint::AccessOf(const Call& call, size_t length) {
  if (!engine_.HasRoom() || sender_.is_full()) return std::nullopt;
  OneSided::Access access = {&PeerAt(call.peer), call.key, call.address,
                             CompletionOf(call, length)};
  if (TransmitFlags(call) & FI_REMOTE_CQ_DATA) access.data = call.data;
  return access;
}

ssize_t Endpoint::ReadOrWrite(const Call& call) {
  const auto access = AccessOf(call, call.buffer.size());
  if (!access) return TryAgain();
  if (call.kind & FI_READ) {
    one_sided_.Read(*access, call.buffer);
  } else {
    one_sided_.Write(*access, call.buffer);
  }
  return Posted(TransmitFlags(call));
}

ssize_t Endpoint::Atomics(const Call& call, const AtomicArguments& arguments) {
  const auto pattern = TranslateAtomic(arguments.call, arguments.type, arguments.op);
  if (!pattern) return -FI_EOPNOTSUPP;
  if (arguments.count > Engine::kMaxAtomicWords) return -FI_EINVAL;
  const auto access = AccessOf(call, arguments.count * pattern->width);
  if (!access) return TryAgain();

  const auto word = [&](const void* words, size_t index) {
    uint64_t value = 0;
    std::memcpy(&value, static_cast<const char*>(words) + index * pattern->width, pattern->width);
    return value;
  };
  auto* results = static_cast<std::byte*>(arguments.results);
  if (arguments.op == FI_ATOMIC_READ) {
    // A load tears no aligned word, and needs no right to write.
    one_sided_.Read(*access, {results, access->completion.entry.len});
    return Posted(TransmitFlags(call));
  }
  std::vector<AtomicOperation> operations(arguments.count, *pattern);
  for (size_t i = 0; i < operations.size(); ++i) {
    operations[i].operand = word(arguments.operands, i);
    if (arguments.compares) operations[i].compare = word(arguments.compares, i);
  }
  one_sided_.Atomics(*access, operations, results);
  return Posted(TransmitFlags(call));
}

// A call can leave work that no descriptor tells a sleeping thread of.
ssize_t Endpoint::Posted(uint64_t flags) {
  if (engine_.has_finished_jobs() || peers_.has_failed() || peers_.own_error() != 0 ||
      rings_.is_stalled()) {
    RunParts();
  } else if (!(flags & FI_MORE)) {
    Submit();
  }
  return 0;
}

void Endpoint::Submit() {
  peers_.Flush();
  engine_.Submit();
}

ssize_t Endpoint::TryAgain() {
  Progress();
  return -FI_EAGAIN;
}

void Endpoint::Progress() {
  run_peer_ = nullptr;
  if (const int64_t now = CoarseMilliseconds(); now >= next_notices_ms_) {
    next_notices_ms_ = now + kNoticesEveryMs;
    peers_.ReadNotices();
  }
  RunParts();
}

void Endpoint::Flush() {
  if (std::exchange(run_peer_, nullptr)) Submit();
}

void Endpoint::RunParts() {
  do {
    // Taken before the rings are read, so that all that these peers sent is delivered first.
    const std::vector<Peer*> failed = peers_.TakeFailed();
    engine_.Poll();
    rings_.Read();
    sender_.Progress();
    for (Peer* peer : failed) {
      sender_.FailSendsTo(*peer);
      receiver_.FailReceivesFrom(peer->id(), peer->error());
      rings_.CloseRingOf(*peer);
      peer->Release();
    }
    if (peers_.own_error() != 0) receiver_.FailReceivesFrom(kAnySource, peers_.own_error());
    Submit();
  } while (engine_.has_finished_jobs() || peers_.has_failed());
}

void Endpoint::PrepareToSleep() {
  has_slept_ = true;
  inbox_.Arm();
  peers_.ReadNotices();
  RunParts();
}

std::vector<int> Endpoint::Descriptors() {
  return {inbox_.fd(), engine_.queue().fd(), peers_.notices_fd()};
}

}  // namespace ualink::ofi
