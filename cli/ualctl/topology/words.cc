// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "common/base/text.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

using Health = Fabric::Health;
using LinkState = Fabric::LinkState;

class NoticeList {
 public:
  explicit NoticeList(const Fabric& fabric) : fabric_(fabric) {}

  void Add(std::string text, bool alarm = true) { notices_.push_back({std::move(text), alarm}); }

  void AddDown(const std::vector<Fabric::Part>& parts) {
    std::vector<std::string> names;
    size_t links = 0;
    for (const Fabric::Part& part : parts) {
      const bool with_its_tray = &parts == &fabric_.switches && IsDown(fabric_.trays[part.tray]);
      if (!IsDown(part) || with_its_tray) continue;
      names.push_back(part.name);
      links += part.links;
    }
    if (names.empty()) return;
    Add(fmt::format("{} {} down: {}", FormatHostList(names), names.size() == 1 ? "is" : "are",
                    Counted(links, "link")));
  }

  void AddUnreachable(const std::vector<Fabric::Part>& parts) {
    std::vector<std::string> names;
    for (const Fabric::Part& part : parts) {
      if (part.unreachable && !IsDown(part)) names.push_back(part.name);
    }
    if (!names.empty()) Add("no answer from " + FormatHostList(names));
  }

  // Leaves out the links of parts that are down as a whole.
  void AddLinks(std::string_view what, const std::function<bool(const Fabric::Link&)>& matches) {
    constexpr size_t kMaxNamed = 6;
    std::vector<std::string> names;
    size_t count = 0;
    for (const Fabric::Link& link : fabric_.links) {
      if (!matches(link) || IsDown(fabric_.nodes[fabric_.NodeOf(link)]) ||
          (link.far_switch && IsDown(fabric_.switches[*link.far_switch]))) {
        continue;
      }
      if (++count <= kMaxNamed) names.push_back(LinkName(fabric_, link));
    }
    if (count == 0) return;
    Add(fmt::format("{} {}: {}{}", Counted(count, "link"), what, fmt::join(names, ", "),
                    count > kMaxNamed ? ", ..." : ""));
  }

  std::vector<Notice> Finish() && { return std::move(notices_); }

 private:
  static bool IsDown(const Fabric::Part& part) { return part.health == Health::kDown; }

  const Fabric& fabric_;
  std::vector<Notice> notices_;
};

}  // namespace

std::string CutToFit(std::string_view text, size_t width) {
  if (text.size() <= width) return std::string(text);
  const size_t dots = std::min<size_t>(width, 2);
  return std::string(text.substr(0, width - dots)).append(dots, '.');
}

std::string_view HealthWord(Health health) {
  if (health == Health::kHealthy) return "healthy";
  if (health == Health::kDegraded) return "degraded";
  return health == Health::kDown ? "down" : "unknown";
}

std::string Condition(const Fabric::Vpod& vpod) {
  if (!vpod.ready) return "pending";
  if (vpod.health == Health::kDown) return "partitioned";
  if (vpod.health != Health::kDegraded) return std::string(HealthWord(vpod.health));
  return fmt::format("degraded: {}/{} bandwidth", vpod.bandwidth_numerator,
                     vpod.bandwidth_denominator);
}

std::string LinkName(const Fabric& fabric, const Fabric::Link& link) {
  return fmt::format("{}/{}", fabric.accelerators[link.accelerator].id, link.port);
}

std::vector<Notice> ListNotices(const Fabric& fabric) {
  NoticeList list(fabric);
  if (!fabric.writes_held.empty()) list.Add("the manager holds writes: " + fabric.writes_held);
  for (const auto* parts : {&fabric.trays, &fabric.switches, &fabric.nodes}) list.AddDown(*parts);
  for (const auto* parts : {&fabric.switches, &fabric.nodes}) list.AddUnreachable(*parts);
  const auto in_state = [](LinkState state) {
    return [state](const Fabric::Link& link) { return link.state == state; };
  };
  list.AddLinks("down", in_state(LinkState::kDown));
  list.AddLinks("up but silent",
                [](const Fabric::Link& link) { return link.has_errors() && link.traffic->silent; });
  list.AddLinks("with errors", [](const Fabric::Link& link) {
    return link.has_errors() && !link.traffic->silent;
  });
  list.AddLinks("kept out of use", &Fabric::Link::held_down);
  list.AddLinks("unverified", in_state(LinkState::kUnverified));
  list.AddLinks("unknown", in_state(LinkState::kUnknown));
  if (!fabric.kept_out.empty()) list.Add("kept out: " + FormatHostList(fabric.kept_out));
  if (!fabric.drained.empty()) {
    list.Add(fmt::format("drained: {}", fmt::join(fabric.drained, ", ")), /*alarm=*/false);
  }
  return std::move(list).Finish();
}

}  // namespace ualink::ctl
