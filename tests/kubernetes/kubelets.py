# SPDX-License-Identifier: Apache-2.0
"""Stand-ins for the kubelets, each with a real `ualdra node`. They run no container."""

import dataclasses
import collections
import json
import threading
import time
import traceback
from pathlib import Path

import grpc
from control_plane import RESOURCE, ApiError, Daemon, eventually
from kubelet import dra_pb2, dra_pb2_grpc, plugin_registration_pb2, plugin_registration_pb2_grpc


# Compared by identity, so that a thread removes one from a list in a single step.
@dataclasses.dataclass(eq=False)
class Container:
    job: str
    node: str
    accelerators: set
    cdi_devices: set
    environment: dict
    started: float
    finish: threading.Event


class Node:
    def __init__(self, name, service_account, url):
        self.directory = Path(name).resolve()
        (self.directory / "cdi").mkdir(parents=True)
        self.plugin = Daemon(name, "ualdra", "node", "--name", name, "--api-server", url,
                             "--service-account", service_account, "--kubelet-dir", self.directory,
                             "--cdi-dir", self.directory / "cdi")

    def register(self):
        quick = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 200)]
        with grpc.insecure_channel(f"unix:{self.directory}/plugins_registry/ualink.org-reg.sock", quick) as channel:
            registry = plugin_registration_pb2_grpc.RegistrationStub(channel)
            info = registry.GetInfo(plugin_registration_pb2.InfoRequest(), wait_for_ready=True, timeout=120)
            registry.NotifyRegistrationStatus(plugin_registration_pb2.RegistrationStatus(plugin_registered=True))
        self.stub = dra_pb2_grpc.DRAPluginStub(grpc.insecure_channel("unix:" + info.endpoint, quick))

    def environment(self, cdi_devices):
        variables = {}
        for path in (self.directory / "cdi").glob("*.json"):
            if not any(name.split("=")[1] in path.name for name in cdi_devices):
                continue
            spec = json.loads(path.read_text())
            for device in spec["devices"]:
                if f"{spec['kind']}={device['name']}" in cdi_devices:
                    variables.update(entry.split("=", 1) for entry in device["containerEdits"]["env"])
        return variables


class Kubelets:
    """A pod's container starts once its claims are prepared, and runs until it is told to finish.

    `check(container, starts)` is called as each starts, and before it ends.
    """

    def __init__(self, plane, names, service_account, check):
        self.api, self.check = plane.api, check
        self.running, self.errors, self.faults, self.evicted = [], [], [], []
        self.finish_flags, self.deleted = {}, set()
        self.pods_made = collections.defaultdict(set)
        self.nodes = {}
        for name in names:
            room = {"cpu": "64", "memory": "1Ti", "pods": "110"}
            self.api.create("/api/v1/nodes", name, status={"capacity": room, "allocatable": room})
            self.nodes[name] = Node(name, service_account(name), plane.url)
        for node in self.nodes.values():
            node.register()
        self.api.follow("/api/v1/pods", self.on_pod)

    def of(self, job):
        return [container for container in list(self.running) if container.job == job]

    def eventually(self, condition, what):
        """If it never holds, tells what the unfinished pods and the claims are waiting for."""
        try:
            eventually(condition, what)
        except AssertionError as error:
            pods = {pod["metadata"]["name"]: (pod["spec"].get("nodeName"), pod["status"])
                    for pod in self.api.list("/api/v1/pods?fieldSelector=status.phase!=Succeeded")}
            claims = {claim["metadata"]["name"]: claim["status"] for claim in self.api.list(f"{RESOURCE}/resourceclaims")}
            raise AssertionError(f"{error}\npods: {pods}\nclaims: {claims}\nerrors: {self.errors[-3:]}") from None

    def await_running(self, job, count):
        self.eventually(lambda: self.faults or len(self.of(job)) == count, f"{count} pods of {job} run")
        assert not self.faults, self.faults
        return self.of(job)

    def on_pod(self, pod):
        uid = pod["metadata"]["uid"]
        self.pods_made[pod["metadata"]["labels"]["job-name"]].add(uid)
        if "nodeName" not in pod["spec"]:
            return
        is_new = uid not in self.finish_flags
        finish = self.finish_flags.setdefault(uid, threading.Event())
        if "deletionTimestamp" in pod["metadata"]:
            self.deleted.add(uid)
            finish.set()
        if is_new:
            threading.Thread(target=self.guarded, args=(pod, finish), daemon=True).start()

    def guarded(self, pod, finish):
        try:
            self.run_pod(pod, finish)
        except Exception:
            self.faults.append(traceback.format_exc())

    def run_pod(self, pod, finish):
        metadata, node = pod["metadata"], self.nodes[pod["spec"]["nodeName"]]
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        job, request, devices = metadata["labels"]["job-name"], dra_pb2.ClaimsRequest(), None
        while devices is None and not finish.is_set():
            devices = self.prepare(pod, node, request)
        if devices is None:
            self.evicted.append(job)
        else:
            cdi_devices = {name for device in devices for name in device.cdi_device_ids}
            container = Container(job, pod["spec"]["nodeName"],
                                  {int(device.device_name.split("-")[1]) for device in devices},
                                  cdi_devices, node.environment(cdi_devices), time.monotonic(), finish)
            self.check(container, True)
            self.running.append(container)
            self.api.call("PATCH", path + "/status", {"status": {"phase": "Running"}})
            finish.wait()
            self.check(container, False)
            self.running.remove(container)
        node.stub.NodeUnprepareResources(request, wait_for_ready=True, timeout=120)
        phase = "Failed" if metadata["uid"] in self.deleted else "Succeeded"
        self.api.call("PATCH", path + "/status", {"status": {"phase": phase}})
        if metadata["uid"] in self.deleted:
            self.api.call("DELETE", path + "?gracePeriodSeconds=0")

    def prepare(self, pod, node, request):
        """One try, which gives the devices or None."""
        metadata = pod["metadata"]
        references = pod["spec"]["resourceClaims"] + pod["status"].get("resourceClaimStatuses", [])
        request.Clear()
        try:
            for name in filter(None, (reference.get("resourceClaimName") for reference in references)):
                claim = self.api.get(f"{RESOURCE}/namespaces/{metadata['namespace']}/resourceclaims/{name}")
                if metadata["uid"] not in (user["uid"] for user in claim["status"].get("reservedFor", [])):
                    raise ApiError(403, f"{name} is not reserved for the pod")
                request.claims.add(namespace=metadata["namespace"], name=name, uid=claim["metadata"]["uid"])
            outcomes = node.stub.NodePrepareResources(request, timeout=self.prepare_timeout).claims.values()
            errors = [outcome.error for outcome in outcomes if outcome.error]
            if not errors:
                return [device for outcome in outcomes for device in outcome.devices]
        except (ApiError, grpc.RpcError) as error:
            errors = [str(error)]
        self.errors += errors
        time.sleep(0.2)
        return None

    # A real kubelet allows 45 seconds.
    prepare_timeout = 5
