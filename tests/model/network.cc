// SPDX-License-Identifier: Apache-2.0
#include "tests/model/network.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace ualink::model {
namespace {

using Exact = std::chrono::duration<double, std::nano>;

// Ethernet's checksum, preamble and gap.
constexpr size_t kFramingBytes = 24;
constexpr size_t kEthernetHeaderBytes = 14;
// With all of its maps, and no result.
constexpr size_t kLongestAckBytes = 400;
// The default of the module's queue_bytes.
constexpr size_t kDeviceQueueBytes = 1 << 20;

// Puts a frame in a queue, and returns when it reaches the other end of the link.
Time Enqueue(Exact& busy_until, Time now, size_t bytes, double gigabits, Time round_trip) {
  busy_until = std::max<Exact>(busy_until, now) +
               Exact(static_cast<double>(bytes + kFramingBytes) * 8 / gigabits);
  return std::chrono::ceil<Time>(busy_until) + round_trip / 4;
}

}  // namespace

Network::Network(const Layout& layout)
    : layout_(layout), planes_(layout.planes, layout.plane), random_(layout.seed) {
  if (!model_choose_algorithm(layout.algorithm)) throw std::invalid_argument("no such algorithm");
  for (unsigned id = 0; id < layout.hosts; ++id) {
    Host& host = hosts_.emplace_back(Host{.network = this, .id = id});
    host.ports.resize(layout.planes);
    host.window = static_cast<uint8_t*>(std::calloc(kWindowBytes, 1));
    const model_settings settings = {static_cast<uint16_t>(id), layout.hosts, layout.planes,
                                     layout.encrypted,          host.window,  kWindowBytes};
    const model_wire wire = WireOf(host);
    host.driver = model_host_create(&settings, &wire);
    for (unsigned port = 0; port < layout.planes; ++port) {
      model_set_mtu(host.driver, port, layout.mtu);
    }
  }
}

Network::~Network() {
  for (const Host& host : hosts_) {
    model_host_destroy(host.driver);
    std::free(host.window);
  }
  for (; !events_.empty(); events_.pop()) model_frame_free(events_.top().frame);
}

model_wire Network::WireOf(Host& host) {
  return {
      .self = &host,
      .now = [](void* self) -> uint64_t { return static_cast<Host*>(self)->network->now_.count(); },
      .arm =
          [](void* self, ueth_lane* lane, uint64_t deadline) {
            const Host& from = *static_cast<Host*>(self);
            from.network->Schedule({.time = Time(deadline) + from.network->layout_.timer_lag,
                                    .kind = Event::kTimer,
                                    .host = from.id,
                                    .lane = lane,
                                    .deadline = deadline});
          },
      .has_room =
          [](void* self, unsigned port) {
            const Host& from = *static_cast<Host*>(self);
            const double gigabits = from.network->planes_[port].gigabits;
            return from.network->Backlog(from.ports[port].device, gigabits) <= kDeviceQueueBytes;
          },
      .transmit =
          [](void* self, unsigned port, sk_buff* frame) {
            Host& from = *static_cast<Host*>(self);
            from.network->Transmit(from, port, frame);
          }};
}

void Network::Run(Time duration) {
  RunUntil([] { return false; }, duration);
}

bool Network::RunUntil(const std::function<bool()>& done, Time limit) {
  const Time end = now_ + limit;
  for (;;) {
    for (; !woken_.empty(); woken_.pop_front()) woken_.front()();
    if (done()) return true;
    if (events_.empty() || events_.top().time > end) break;
    const Event event = events_.top();
    events_.pop();
    now_ = event.time;
    Handle(event);
  }
  now_ = end;
  return false;
}

// After a stop, timers come first, and then each port's queue in turn.
void Network::Freeze(unsigned host, Time duration, std::optional<unsigned> port) {
  if (!port) hosts_[host].frozen = now_ + duration;
  for (unsigned index = 0; index < layout_.planes; ++index) {
    if (port.value_or(index) != index) continue;
    hosts_[host].ports[index].frozen = now_ + duration + (1 + index) * layout_.plane.round_trip;
  }
}

void Network::Deliver(unsigned port, sk_buff* frame) {
  const model_frame_info info = model_frame_describe(frame);
  if (Chance(planes_[port].corruption)) model_frame_flip(frame, random_() % (8 * info.bytes));
  if (layout_.fragments) model_frame_fragment(frame, 1 + random_() % (Chance(0.5) ? 24 : 4096));
  model_receive(host(info.destination), port, frame);
}

bool Network::Chance(double probability) {
  return probability > 0 && static_cast<double>(random_() >> 11) * 0x1p-53 < probability;
}

size_t Network::Backlog(Exact busy_until, double gigabits) const {
  return static_cast<size_t>(std::max((busy_until - now_).count(), 0.0) * gigabits / 8);
}

void Network::Schedule(Event event) {
  event.order = scheduled_++;
  events_.push(event);
}

void Network::Transmit(Host& host, unsigned port, sk_buff* frame) {
  const model_frame_info info = model_frame_describe(frame);
  const Plane& plane = planes_[port];
  const Time arrival =
      Enqueue(host.ports[port].device, now_, info.bytes, plane.gigabits, plane.round_trip);
  statistics_.longest_device_queue =
      std::max(statistics_.longest_device_queue, Backlog(host.ports[port].device, plane.gigabits));
  if ((filter && !filter(port, frame)) || Chance(plane.loss)) return model_frame_free(frame);

  Event event = {.time = arrival, .kind = Event::kAtSwitch, .host = info.destination, .port = port};
  if (Chance(plane.duplication)) {
    event.frame = model_frame_copy(frame);
    Schedule(event);
  }
  event.frame = frame;
  Schedule(event);
}

void Network::Forward(Event event) {
  const Plane& plane = planes_[event.port];
  const double gigabits = plane.switch_gigabits.value_or(plane.gigabits);
  Port& port = hosts_[event.host].ports[event.port];
  while (!port.departures.empty() && port.departures.front() <= now_) port.departures.pop_front();
  const size_t bytes = model_frame_describe(event.frame).bytes;
  const size_t queue = Backlog(port.egress, gigabits) + bytes;
  const bool overflows =
      queue > plane.buffer_bytes || port.departures.size() >= plane.buffer_frames;
  ++statistics_.frames;
  statistics_.dropped += overflows ? 1 : 0;
  if (overflows || bytes > kEthernetHeaderBytes + plane.switch_mtu) {
    return model_frame_free(event.frame);
  }

  statistics_.longest_switch_queue = std::max(statistics_.longest_switch_queue, queue);
  if (statistics_.queues && bytes > kLongestAckBytes) statistics_.queues->push_back(queue);
  if (plane.mark_above_bytes) model_frame_signal(event.frame, queue);
  if (queue > plane.mark_above_bytes.value_or(queue)) model_frame_mark(event.frame);
  event.kind = Event::kAtHost;
  event.time = Enqueue(port.egress, now_, bytes, gigabits, plane.round_trip);
  port.departures.push_back(port.egress);
  if (plane.jitter > 0ns) event.time += Time(random_() % plane.jitter.count());
  Schedule(event);
}

void Network::Handle(Event event) {
  if (event.kind == Event::kAtSwitch) return Forward(event);
  Host& host = hosts_[event.host];
  if (event.kind == Event::kAtHost && frame_time_ > 0ns) {
    event.kind = Event::kAtDriver;
    event.time = host.busy_until = std::max(host.busy_until, now_) + frame_time_;
    return Schedule(event);
  }
  event.time = event.kind == Event::kTimer ? host.frozen : host.ports[event.port].frozen;
  if (event.time > now_) return Schedule(event);
  if (event.kind == Event::kTimer) return model_expire(event.lane, event.deadline);
  Deliver(event.port, event.frame);
}

}  // namespace ualink::model
