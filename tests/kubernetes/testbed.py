# SPDX-License-Identifier: Apache-2.0
"""A cluster with the chart installed. Both of ualdra's roles run as processes, with the rights and
the configuration that the chart gives their pods."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from control_plane import RESOURCE, TOP, ControlPlane, Daemon, eventually, run

MODULES = tempfile.TemporaryDirectory()
run("protoc", "-I", TOP / "proto", f"--python_out={MODULES.name}", f"--grpc_out={MODULES.name}",
    "--plugin=protoc-gen-grpc=" + shutil.which("grpc_python_plugin"),
    "kubelet/dra.proto", "kubelet/plugin_registration.proto", "ualink/fabric/v1/fabric.proto")
sys.path.insert(0, MODULES.name)

from kubelets import Kubelets


def write_rack_file(name, nodes, **more):
    Path(f"{name}.yaml").write_text(json.dumps({
        "name": name, "profile": "ualoe", "nodes": nodes, "accelerators_per_node": 4,
        "stations_per_accelerator": 3, "ports_per_station": 1, "switch_trays": 3,
        "switches_per_tray": 1, "port_speed": "400G", "memory_per_accelerator": "432GB", **more}))
    return f"{name}.yaml"


class Testbed(ControlPlane):
    def start_driver(self, values, nodes, check=lambda container, starts: None):
        for namespace in ("ualink", *values.get("tenants", ())):
            self.add_namespace(namespace)
        self.install_chart({"image": "ualdra", **values})
        text = self.api.get("/api/v1/namespaces/ualink/configmaps/ualdra")["data"]["ualdra.yaml"]
        # Where the pod would have each Secret.
        text = text.replace("/etc/ualink/contexts/", f"secrets/{values.get('contextsSecret')}/")
        self.config = json.loads(text.replace("/etc/ualink/racks/", "secrets/"))
        Path("ualdra.yaml").write_text(json.dumps(self.config))
        account = self.service_account("ualdra-controller")
        self.controllers = {
            name: Daemon(name, "ualdra", "controller", "--config=ualdra.yaml", "--identity", name,
                         "--api-server", self.url, "--service-account", account)
            for name in ("controller0", "controller1")}
        self.kubelets = Kubelets(self, nodes, lambda node: self.service_account("ualdra-node", node), check)
        eventually(lambda: sum(map(len, self.offers().values())) == 4 * len(nodes), "all is offered")

    def service_account(self, name, node=None):
        """The directory that a pod of that account would have on that node."""
        bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Node", "name": node}} if node else {}
        request = self.api.create(f"/api/v1/namespaces/ualink/serviceaccounts/{name}/token", name, spec=bound)
        directory = Path("accounts", node or name)
        directory.mkdir(parents=True)
        (directory / "token").write_text(request["status"]["token"])
        (directory / "namespace").write_text("ualink")
        shutil.copy("api.crt", directory / "ca.crt")
        return directory

    def leader(self):
        lease = self.api.get("/apis/coordination.k8s.io/v1/namespaces/ualink/leases/ualdra")
        return self.controllers.get(lease["spec"].get("holderIdentity"))

    def allocated_claims(self):
        claims = self.api.list(f"{RESOURCE}/resourceclaims")
        return [claim["metadata"]["name"] for claim in claims if "allocation" in claim["status"]]

    def remove_jobs(self):
        for namespace in ("default", *self.config["tenants"]):
            base = f"/namespaces/{namespace}"
            self.api.call("DELETE", f"/apis/batch/v1{base}/jobs?propagationPolicy=Background")
            # The Job's controller may yet replace a pod.
            pods = f"/api/v1{base}/pods"
            eventually(lambda: not self.api.call("DELETE", pods)["items"] or time.sleep(0.3), "the pods are gone")
            self.api.call("DELETE", f"{RESOURCE}{base}/resourceclaimtemplates")
            self.api.call("DELETE", f"{RESOURCE}{base}/resourceclaims")
        eventually(lambda: not self.api.list(f"{RESOURCE}/resourceclaims"), "the claims are gone")
