// SPDX-License-Identifier: Apache-2.0
#include <cgraph.h>
#include <sys/mman.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/ualctl/cabling/csv_plan.h"
#include "cli/ualctl/cabling/dot_plan.h"
#include "cli/ualctl/layout_file.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/domain/host_list.h"
#include "common/domain/id_list.h"
#include "common/net/gnmi/json.h"
#include "daemon/manager/config.h"
#include "daemon/node/agent/config.h"
#include "daemon/switch/config.h"
#include "sim/rack.h"
#include "tests/fuzz/target.h"

namespace ualink::fuzz {
namespace {

bool IdList(const std::string& text) {
  const auto ids = ParseIdList(text);
  if (!ids.ok()) return false;
  Expect(!ids->empty() && ids->back() < kMaxAccelerators, "an ID is out of range");
  Expect(std::ranges::adjacent_find(*ids, std::greater_equal()) == ids->end(), "not ascending");
  Expect(ParseIdList(FormatIdList(*ids)) == ids, "the list changed on its way round");
  return true;
}

bool HostList(const std::string& text) {
  constexpr size_t kMaxNames = 100;
  const auto names = ExpandHostList(text, kMaxNames);
  if (!names.ok()) return false;
  Expect(names->size() <= kMaxNames, "too many names");
  Expect(ExpandHostList(FormatHostList(*names), kMaxNames) == names,
         "the list changed on its way round");
  return true;
}

bool GnmiPath(const std::string& text) {
  const auto path = oc::ParsePath(text);
  if (!path.ok()) return false;
  Expect(oc::ParsePath(oc::FormatPath(*path)) == path, "the path changed on its way round");
  // Each costs a walk of the schema, and so the server allows two.
  if (std::ranges::count(*path, "...", &oc::PathElement::name) <= 2) oc::Match(*path);
  return true;
}

bool GnmiJson(const std::string& text) {
  std::vector<oc::LeafValue> leaves;
  return oc::FromJson({&oc::Root()}, text, oc::Unknown::kSkip, leaves).ok();
}

// ualctl reads one plan. For more, cgraph has to be rid of what followed the last one's graph.
absl::StatusOr<ctl::Plan> ParseAfresh(const std::string& text) {
  agseterr(AGMAX);
  while (Agraph_t* rest = agmemread("")) agclose(rest);
  return ctl::ParsePlan("plan", text);
}

bool CablingPlan(const std::string& text) {
  const auto plan = ParseAfresh(text);
  if (!plan.ok()) return false;
  const auto again = ParseAfresh(ctl::WriteDotPlan("rack", plan->cables));
  const auto same = [](const ctl::PlannedCable& a, const ctl::PlannedCable& b) {
    return std::ranges::is_permutation(a.ends, b.ends);
  };
  // Only a rack's own cables are ever written. cgraph would rename a device such as "%a".
  const auto is_real = [](const ctl::PlannedCable& cable) {
    return std::ranges::all_of(cable.ends, [](const ctl::PortName& end) {
      return IsValidName(end.device) && !end.port.empty() && end.port.size() <= ctl::kMaxPlanName;
    });
  };
  Expect(!std::ranges::all_of(plan->cables, is_real) ||
             (again.ok() && std::ranges::equal(again->cables, plan->cables, same)),
         "the plan changed on its way round");
  return true;
}

bool Layout(const std::string& text) {
  const auto layout = ctl::ParseLayout("layout", text);
  if (!layout.ok()) return false;
  ctl::Record vpods = ctl::Record::array();
  for (const ctl::VpodSpec& spec : *layout) {
    vpods.push_back({{"name", spec.name},
                     {"state", "ready"},
                     {"accelerators", spec.members.ids},
                     {"bandwidth_floor_ratio", 0},
                     {"encrypted", spec.encrypted},
                     {"reduce", spec.reduce},
                     {"tenant", spec.tenant},
                     {"labels", spec.labels}});
  }
  const auto again = ctl::ParseLayout("again", ctl::FormatLayout(vpods));
  const auto kept = [](const ctl::VpodSpec& spec) {
    return std::tie(spec.name, spec.members.ids, spec.encrypted, spec.reduce, spec.tenant,
                    spec.labels);
  };
  Expect(again.ok() && std::ranges::equal(*again, *layout, {}, kept, kept),
         "the layout changed on its way round");
  return true;
}

// For a parser that takes a path.
template <typename Load>
Target OfFile(const std::string& name, Load load) {
  return {name, {Sample(name)}, [load](const std::string& text) {
            const UniqueFd file(memfd_create("input", MFD_CLOEXEC));
            Expect(write(file.get(), text.data(), text.size()) == std::ssize(text), "cannot write");
            return load(fmt::format("/proc/self/fd/{}", file.get())).ok();
          }};
}

}  // namespace

std::vector<Target> TextTargets() {
  const std::string entry =
      "/network-instances/network-instance[name=DEFAULT]/fdb/mac-table/entries/"
      "entry[mac-address=02:00:00:00:00:01][vlan=2]/config";
  return {
      {"ID lists", {"0-7, 12", "[0,1,1023]", "5 6\n7 - 9"}, IdList},
      {"host lists", {"gpu[08-11,3],login", "r[1-2]n[01-02]-ib x9 x10"}, HostList},
      {"gNMI paths",
       {entry, R"(/interfaces/interface[name=a\]/1]/state)", "/.../state/*"},
       GnmiPath},
      {"gNMI values",
       {R"({"openconfig-interfaces:interfaces": {"interface": [{"name": "swp1", "config": )"
        R"({"enabled": true, "mtu": 9000}, "state": {"counters": {"in-pkts": "12"}}}]}})"},
       GnmiJson},
      {"plans in CSV", {Sample("plan.csv")}, CablingPlan},
      {"plans in Graphviz", {Sample("plan.dot")}, CablingPlan},
      {"layouts",
       {Sample("layout.yaml"),
        "vpods:\n- {name: a, nodes: 'node[0-2]', bandwidth_floor: 5/6, labels: {k: v}}\n"},
       Layout},
      OfFile("rack.yaml", LoadRack),
      OfFile("ualfmd.yaml", [](const std::string& path) { return LoadConfig(path, {}); }),
      OfFile("ualnoded.yaml", [](const std::string& path) { return LoadNodeConfig(path); }),
      OfFile("ualswitchd.yaml",
             [](const std::string& path) { return switchd::LoadConfig(path, {}); }),
  };
}

}  // namespace ualink::fuzz
