// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/reload.h"

#include <functional>
#include <map>
#include <tuple>

#include "common/base/text.h"
#include "daemon/manager/core/event_journal.h"
#include "daemon/manager/ha/leader_session.h"

namespace ualink {
namespace {

using Keys = std::vector<std::string>;

Keys TextsOf(const std::vector<Address>& addresses) {
  Keys texts;
  for (const Address& address : addresses) texts.push_back(address.text);
  return texts;
}

Keys PathsOf(const std::optional<tls::Files>& files) {
  return files ? Keys{files->ca, files->certificate, files->key, files->crl} : Keys();
}

auto SwitchesOf(const ManagerConfig& config) {
  std::map<std::string, std::tuple<std::string, std::optional<SwitchPosition>, std::string>> all;
  for (const StaticSwitch& one : config.settings.switches) {
    const switches::Access access = config.switch_access.For(one.address);
    all[one.address] = {
        one.name, one.position,
        fmt::format("{} {} {} {}", access.dialect ? static_cast<int>(*access.dialect) : -1,
                    static_cast<int>(access.login), access.user, access.password_file)};
  }
  return all;
}

// Connections, the store, or what the devices hold depend on these.
Keys FindKeysForRestart(const ManagerConfig& fresh, const ManagerConfig& running) {
  Keys keys;
  const auto compare = [&](const char* key, auto value_of) {
    if (std::invoke(value_of, fresh) != std::invoke(value_of, running)) keys.emplace_back(key);
  };
  const auto compare_setting = [&](const char* key, auto Settings::* field) {
    compare(key, [&](const ManagerConfig& config) { return config.settings.*field; });
  };
  using Config = const ManagerConfig&;
  compare_setting("domain", &Settings::domain);
  compare_setting("profile", &Settings::profile);
  compare_setting("encapsulation", &Settings::encapsulation);
  compare_setting("observe_only", &Settings::observe_only);
  compare_setting("first_vlan", &Settings::first_vlan);
  compare_setting("last_vlan", &Settings::last_vlan);
  compare_setting("device_timeout_seconds", &Settings::device_timeout);
  compare("management_prefixes", &ManagerConfig::management_prefixes);
  compare("gnmi_port", &ManagerConfig::gnmi_port);
  compare("switches", SwitchesOf);
  compare("listen", [](Config c) { return TextsOf(c.listen); });
  compare("node_listen", [](Config c) { return TextsOf(c.node_listen); });
  compare("metrics_listen", [](Config c) { return c.metrics_listen.value_or(Address()).text; });
  compare("tls", [](Config c) { return PathsOf(c.transport.tls); });
  compare("switch_ca", [](Config c) { return c.transport.tls.value_or(tls::Files()).switch_ca; });
  compare("insecure", [](Config c) { return c.transport.insecure; });
  compare("state_dir", &ManagerConfig::state_dir);
  compare("store", [](Config c) {
    const etcd::Url url = c.etcd.value_or(etcd::Url());
    return std::pair(TextsOf(url.members), url.prefix);
  });
  compare("store_tls", [](Config c) { return PathsOf(c.store_tls); });
  compare("lease_seconds", &ManagerConfig::lease);
  compare("name", &ManagerConfig::name);
  return keys;
}

// Gives the keys that have changed.
Keys TakeLiveKeys(const ManagerConfig& fresh, ManagerConfig& running) {
  Keys keys;
  const auto take = [&](const char* key, const auto& value, auto& into) {
    if (std::exchange(into, value) != value) keys.emplace_back(key);
  };
  const auto take_setting = [&](const char* key, auto Settings::* field) {
    take(key, fresh.settings.*field, running.settings.*field);
  };
  take_setting("tenants", &Settings::tenants);
  take("tenant_groups", fresh.local_roles.tenants, running.local_roles.tenants);
  take("admin_group", fresh.local_roles.admins, running.local_roles.admins);
  take("reader_group", fresh.local_roles.readers, running.local_roles.readers);
  take_setting("whole_nodes", &Settings::whole_nodes);
  take_setting("share_nodes", &Settings::share_nodes);
  take_setting("key_lifetime_seconds", &Settings::key_lifetime);
  take_setting("reduce_slots_per_vpod", &Settings::reduce_slots_per_vpod);
  take_setting("certificate_notice_days", &Settings::certificate_notice);
  take_setting("counter_interval_seconds", &Settings::counter_interval);
  take_setting("link_timeout_seconds", &Settings::link_timeout);
  take_setting("flap_count", &Settings::flap_count);
  take_setting("flap_window_seconds", &Settings::flap_window);
  take_setting("flap_hold_seconds", &Settings::flap_hold);
  return keys;
}

absl::Status SetLocalRoles(const rpc::LocalRoles& fresh, const rpc::LocalRoles& running,
                           const std::vector<std::unique_ptr<Server>>& servers) {
  if (fresh == running) return absl::OkStatus();
  for (const std::unique_ptr<Server>& server : servers) {
    absl::Status set = server->SetLocalRoles(fresh);
    if (set.ok()) continue;
    for (const std::unique_ptr<Server>& any : servers) any->SetLocalRoles(running).IgnoreError();
    return set;
  }
  return absl::OkStatus();
}

Keys FindOverQuota(const Snapshot& snapshot) {
  Keys names;
  for (const auto& [name, usage] : snapshot.tenants) {
    const Tenant quota = usage->quota.value_or(Tenant());
    if (usage->accelerators > quota.max_accelerators || usage->vpods > quota.max_vpods)
      names.push_back(name);
  }
  return names;
}

Event PutIntoForce(const ManagerConfig& fresh, ManagerConfig& running, LeaderSession* session) {
  const Keys changed = TakeLiveKeys(fresh, running);
  const Keys waiting = FindKeysForRestart(fresh, running);
  Event event{.kind = EventKind::kConfigReloaded,
              .bad = !waiting.empty(),
              .text = changed.empty() ? "reloaded the configuration: nothing has changed"
                                      : fmt::format("reloaded the configuration: {} changed",
                                                    fmt::join(changed, ", "))};
  if (!waiting.empty())
    event.text += fmt::format("; restart ualfmd to change {}", fmt::join(waiting, ", "));
  if (!session) return event;
  session->Reconfigure(running.settings);
  if (const Keys over = FindOverQuota(*session->manager().Read()); !over.empty()) {
    event.text += fmt::format("; over quota, and keeping their vpods: {}", fmt::join(over, ", "));
  }
  return event;
}

}  // namespace

void Reload(const absl::StatusOr<ManagerConfig>& fresh, ManagerConfig& running,
            LeaderController& controller, const std::vector<std::unique_ptr<Server>>& api_servers) {
  controller.BetweenChangesOfLead([&](LeaderSession* session) {
    const absl::Status usable =
        fresh.ok() ? SetLocalRoles(fresh->local_roles, running.local_roles, api_servers)
                   : fresh.status();
    Event event = usable.ok() ? PutIntoForce(*fresh, running, session)
                              : Event{EventKind::kConfigRefused, true,
                                      fmt::format("the reload changed nothing: {}", usable)};
    if (!session) return LogEvent(event);
    session->manager().RecordEvent(std::move(event));
  });
}

}  // namespace ualink
