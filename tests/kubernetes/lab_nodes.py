# SPDX-License-Identifier: Apache-2.0
"""A real containerd and kubelet on a node of the lab. All files go into the current directory."""

import json
from pathlib import Path

from control_plane import Daemon, eventually, run

# The lab's nodes share one kernel and one file system, so each gets its own of these.
PRIVATE_DIRECTORIES = ("/run/cdi", "/run/containerd", "/var/lib/containerd", "/var/lib/kubelet", "/var/log")

CONTAINERD_CONFIG = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
  enable_cdi = true
  disable_apparmor = true
  sandbox_image = "localhost/job:test"
  cni.conf_dir = "{cni}"
"""


class LabNode:
    """Its pods must use the host's network, and the images of `images`."""

    def __init__(self, slot, images):
        self.name, self.address = f"node{slot}", f"198.18.2.{slot + 1}"
        self.root = Path(self.name).resolve()
        script = [f"hostname {self.name}", "ip link set lo up"]
        for directory in PRIVATE_DIRECTORIES:
            self.path(directory).mkdir(parents=True)
            script.append(f"mount --mkdir --bind {self.path(directory)} {directory}")
        self.path("/run/cdi/ualink.json").symlink_to(f"/run/uallab/{self.name}/ualink.json")
        self.path("cni").mkdir()
        self.path("cni/loopback.conf").write_text('{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}')
        self.path("containerd.toml").write_text(CONTAINERD_CONFIG.format(cni=self.path("cni")))
        script += ["mount --make-rshared /", f"exec containerd --config {self.path('containerd.toml')}"]

        runtime = Daemon(f"{self.name}-containerd", "nsenter", f"--net=/run/netns/{self.name}",
                         "unshare", "--mount", "--uts", "sh", "-ec", "\n".join(script))
        self.enter = ["nsenter", f"--target={runtime.process.pid}", "--net", "--mount", "--uts"]
        eventually(self.path("/run/containerd/containerd.sock").exists)
        run(*self.enter, "ctr", "--connect-timeout=10m", "--namespace=k8s.io", "images", "import", images)

    def path(self, name):
        return self.root / name.lstrip("/")

    def start_kubelet(self, kubeconfig):
        # A kubelet removes the cgroups of pods that it does not know, so each has a tree of its own.
        cgroups = Path("/sys/fs/cgroup")
        for controller in (cgroups / "cgroup.controllers").read_text().split():
            (cgroups / "cgroup.subtree_control").write_text(f"+{controller}")
        (cgroups / self.name).mkdir()
        self.path("kubelet.json").write_text(json.dumps({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs", "cgroupRoot": f"/{self.name}", "runtimeRequestTimeout": "10m",
            "localStorageCapacityIsolation": False, "evictionHard": {"memory.available": "10Mi"},
            "imageGCHighThresholdPercent": 100, "failSwapOn": False,
            "makeIPTablesUtilChains": False, "resolvConf": "", "enableServer": False, "healthzPort": 0,
            # It would make an RSA key, even with no server.
            "tlsCertFile": str(Path("api.crt").resolve()), "tlsPrivateKeyFile": str(Path("api.key").resolve()),
        }))
        Daemon(f"{self.name}-kubelet", *self.enter, "kubelet", "--config", self.path("kubelet.json"),
               "--kubeconfig", kubeconfig, "--node-ip", self.address, "--housekeeping-interval=55s")

    def container_logs(self):
        return sorted(self.path("/var/log/pods").glob("*/*/*.log"))
