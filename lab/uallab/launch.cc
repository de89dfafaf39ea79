// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/launch.h"

#include <sched.h>
#include <unistd.h>

#include "absl/strings/str_join.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

absl::Status Become(Command command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  return absl::ErrnoToStatus(errno, "cannot run " + command[0] + " (make setup installs it)");
}

// For Open MPI 4 and 5, which name some of these differently. The caller's environment comes first.
void SetMpiDefaults() {
  const std::filesystem::path build =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const std::pair<const char*, std::string> settings[] = {
      // All data goes over the fabric. Debian's configuration turns these off.
      {"OMPI_MCA_pml", "cm"},
      {"OMPI_MCA_mtl", "ofi"},
      {"OMPI_MCA_btl", "self,ofi"},
      {"OMPI_MCA_osc", "^sm,ucx"},
      {"OMPI_MCA_mtl_ofi_provider_include", "ualink"},
      {"OMPI_MCA_opal_common_ofi_provider_include", "ualink"},
      {"FI_PROVIDER", "ualink"},
      {"FI_PROVIDER_PATH", build / "lib/libfabric"},
      // The lab has neither ssh nor DNS.
      {"OMPI_MCA_plm_rsh_agent", "uallab on"},
      {"PRTE_MCA_plm_ssh_agent", "uallab on"},
      {"OMPI_MCA_if_base_do_not_resolve", "1"},
      {"OMPI_MCA_oob_tcp_if_include", kManagementNetwork},
      {"PRTE_MCA_prte_if_include", kManagementNetwork},
      // All nodes share a few CPUs.
      {"OMPI_MCA_mpi_yield_when_idle", "1"},
  };
  for (const auto& [name, value] : settings) setenv(name, value.c_str(), /*replace=*/0);
}

}  // namespace

Launcher::Launcher(CLI::App& app)
    : on_(app.add_subcommand("on", "NODE COMMAND...: run a shell command on a node, as ssh would")),
      mpirun_(
          app.add_subcommand("mpirun", "--accels LIST PROGRAM...: run an MPI job on the fabric")) {
  on_->prefix_command();
  mpirun_->prefix_command();
  mpirun_->add_option("--accels", accelerators_, "One rank on each, such as 0-1,4-5")->required();
}

absl::Status Launcher::Run(const Rack& rack) const {
  return on_->parsed() ? RunOnNode(rack) : RunMpi(rack);
}

absl::Status Launcher::RunOnNode(const Rack& rack) const {
  const Command words = on_->remaining();
  if (words.size() < 2) return absl::InvalidArgumentError("on: give a node and a command");
  for (int node = 0; node < rack.nodes; ++node) {
    if (Rack::NodeName(node) != words[0]) continue;
    // MPI tells nodes apart by their host names.
    if (unshare(CLONE_NEWUTS) != 0 || sethostname(words[0].data(), words[0].size()) != 0) {
      return absl::ErrnoToStatus(errno, "cannot take the name of " + words[0]);
    }
    return InNamespace(words[0], [&] {
      return Become({"sh", "-c", absl::StrJoin(words.begin() + 1, words.end(), " ")});
    });
  }
  return absl::NotFoundError(fmt::format("the rack has no node {}; name node0 to {}",
                                         Quoted(words[0]), Rack::NodeName(rack.nodes - 1)));
}

absl::Status Launcher::RunMpi(const Rack& rack) const {
  const Command program = mpirun_->remaining();
  if (program.empty()) return absl::InvalidArgumentError("mpirun: give a program to run");
  ASSIGN_OR_RETURN(const std::vector<uint32_t> accelerators, ParseIdList(accelerators_));
  std::vector<std::string> hosts;
  for (const uint32_t number : accelerators) {
    const int id = static_cast<int>(number);
    if (id >= rack.accelerators()) {
      return absl::NotFoundError(fmt::format(
          "--accels: the rack has no accelerator {}; name 0 to {}", id, rack.accelerators() - 1));
    }
    hosts.push_back(Rack::NodeName(id / rack.accelerators_per_node));
  }
  // Each rank picks its own. Debian 13's Open MPI crashes if ranks have different command lines.
  const std::string pick =
      fmt::format(R"(ids=({}); FI_UALINK_ACCEL=${{ids[OMPI_COMM_WORLD_RANK]}} exec "$@")",
                  absl::StrJoin(accelerators, " "));
  Command command = {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"};
  command.insert(command.end(), {"--map-by", "slot", "-H", absl::StrJoin(hosts, ","), "-n",
                                 std::to_string(hosts.size()), "bash", "-c", pick, "uallab"});
  command.insert(command.end(), program.begin(), program.end());
  SetMpiDefaults();
  return Become(command);
}

}  // namespace ualink::lab
