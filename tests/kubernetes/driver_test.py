# SPDX-License-Identifier: Apache-2.0
"""ualdra under Kubernetes's own control plane, with stand-in kubelets and two simulated racks.

Start it with tests/kubernetes/run. SEED chooses the jobs and the faults of the churn.
"""

import os
import random
import signal
import tempfile
import threading
import time
import unittest
import warnings
from pathlib import Path

from control_plane import RESOURCE, TOP, Api, ApiError, Daemon, accelerator_claim, eventually
from racks import Rack
from testbed import Testbed

from ualink.fabric.v1 import fabric_pb2

SEED = int(os.environ.get("SEED", 1))


class ClusterTest(unittest.TestCase):
    """Rack a keeps node2 and node3 for the tenant acme. Rack b has a standby manager."""

    gates = ""
    reads_contexts = True

    @classmethod
    def setUpClass(cls):
        warnings.simplefilter("ignore", ResourceWarning)
        directory = tempfile.TemporaryDirectory()
        os.chdir(directory.name)
        cls.addClassCleanup(directory.cleanup)
        cls.addClassCleanup(Daemon.kill_all)
        try:
            cls.start_cluster()
        except BaseException:
            Daemon.print_logs(20)
            raise

    @classmethod
    def start_cluster(cls):
        cls.bed = Testbed(gates=cls.gates)
        cls.api = cls.bed.api
        cls.addClassCleanup(setattr, cls.api, "closed", True)
        cls.a = Rack("a", "tenants: [{name: acme, max_accelerators: 4, nodes: [a-node2, a-node3]}]\n")
        cls.b = Rack("b", etcd_address=cls.bed.etcd_address)
        cls.racks = {"a": cls.a, "b": cls.b}
        cls.holders, cls.vpod_uids, cls.lock = {}, {}, threading.Lock()
        racks = ({"contextsSecret": "a", "racks": [cls.b.values]} if cls.reads_contexts
                 else {"racks": [cls.a.values, cls.b.values]})
        values = {**racks, "tenants": {"acme-jobs": "acme"},
                  "controller": {"leaseSeconds": 8}}
        cls.bed.start_driver(values, cls.a.nodes + cls.b.nodes, cls.check_container)
        cls.kubelets = cls.bed.kubelets

    @classmethod
    def check_container(cls, container, starts):
        """Holds for every container of every test, as it starts and as it ends."""
        rack, name = container.environment["UALINK_RACK"], container.environment.get("UALINK_VPOD")
        assert container.node.startswith(rack), container
        with cls.lock:
            for key in ((rack, accelerator) for accelerator in container.accelerators):
                assert not starts or key not in cls.holders, f"{container} and {cls.holders[key]}"
                cls.holders.update({key: container}) if starts else cls.holders.pop(key)
        vpods = cls.racks[rack].vpods().values()
        homes = [vpod for vpod in vpods if container.accelerators & set(vpod.accelerators)]
        assert [vpod.name for vpod in homes] == [name] * bool(name), f"{container} is in {homes}"
        for vpod in homes:
            assert container.accelerators <= set(vpod.accelerators), f"{container} is not all in {vpod}"
            assert vpod.labels["kubernetes/claim"] == container.job, f"{container} is in {vpod}"
            assert vpod.state != fabric_pb2.VPOD_STATE_DELETING, vpod
            assert cls.vpod_uids.setdefault(container.started, vpod.uid) == vpod.uid, f"{vpod} was remade"

    def run(self, result):
        before = len(result.failures + result.errors)
        super().run(result)
        if len(result.failures + result.errors) > before:
            Daemon.print_logs(20)

    def tearDown(self):
        self.bed.remove_jobs()
        eventually(lambda: not self.a.vpods() and not self.b.vpods(), "no vPod is left")
        self.assertEqual(list(Path().glob("*/cdi/*")), [])
        faults, self.kubelets.faults, self.kubelets.evicted = self.kubelets.faults, [], []
        self.assertFalse(faults)

    def vpod_of(self, containers):
        """They must have one vPod in one rack, of exactly their accelerators."""
        ((rack, name),) = {(c.environment["UALINK_RACK"], c.environment["UALINK_VPOD"]) for c in containers}
        vpod = self.racks[rack].vpods()[name]
        self.assertCountEqual(vpod.accelerators, [a for c in containers for a in c.accelerators])
        return vpod

    def await_event(self, claim, text, namespace="default"):
        eventually(lambda: text in self.bed.events(claim, namespace), f"{claim} has the event {text}")

    def await_condition(self, claim, text):
        def conditions():
            status = self.api.get(f"{RESOURCE}/namespaces/default/resourceclaims/{claim}")["status"]
            return ["{type}={status} {reason}: {message}".format(**condition)
                    for device in status.get("devices", []) for condition in device["conditions"]]

        eventually(lambda: any(text in line for line in conditions()), f"{claim} has {text}")

    def churn(self, count, faults):
        """Jobs come and go, and one of `faults` strikes each time that a few have been submitted."""
        rng = random.Random(SEED)
        # Its name is like a job's, but another cluster made it.
        foreign = "k8s-00000000-other"
        self.a.ctl("vpod", "create", foreign, "--accels=0", "--label=kubernetes/cluster=00000000")
        eventually(lambda: len(self.bed.offers()["a-node0"]) == 3)
        unfinished, racks_used = {}, set()

        def has_no_surplus(name, containers):
            """A Job's controller that loses an answer makes a pod too many, and later deletes one."""
            if len(self.kubelets.pods_made[name]) == len(containers):
                return True
            members = [vpod.accelerators for rack in self.racks.values() for vpod in rack.vpods().values()
                       if vpod.labels.get("kubernetes/claim") == name]
            return (len(self.api.list(f"/api/v1/pods?labelSelector=job-name={name}")) == len(containers)
                    and sum(map(len, members)) == sum(len(c.accelerators) for c in containers))

        def finish_a_job():
            self.assertFalse(self.kubelets.faults)
            for name, pods in unfinished.items():
                if len(containers := self.kubelets.of(name)) == pods and has_no_surplus(name, containers):
                    self.vpod_of(containers)
                    racks_used.add(containers[0].environment["UALINK_RACK"])
                    for container in containers:
                        container.finish.set()
                    return unfinished.pop(name)

        for number in range(count):
            pods, each = rng.choice([(1, 1), (1, 2), (1, 4), (2, 1), (2, 2), (2, 4), (3, 2), (3, 4), (4, 4)])
            # Some grow pod by pod. Two such jobs could each wait for the other, so they are small.
            size = {} if pods * each <= 2 and rng.random() < 0.6 else {"size": pods * each}
            self.bed.submit(f"job{number}", pods, each, **size)
            unfinished[f"job{number}"] = pods
            if number % 5 == 4:
                time.sleep(rng.random() / 4)
                faults[number // 5 % len(faults)](rng)
            if len(unfinished) == 6:
                self.kubelets.eventually(finish_a_job, f"one of {unfinished} runs")
        while unfinished:
            self.kubelets.eventually(finish_a_job, f"one of {unfinished} runs")
        self.assertEqual(racks_used, {"a", "b"})
        # The Jobs and their claims still exist.
        eventually(lambda: [*self.a.vpods(), *self.b.vpods()] == [foreign], "only the foreign vPod is left")
        eventually(lambda: not self.bed.allocated_claims())
        self.a.ctl("vpod", "delete", foreign)

    def kill_controller(self, _):
        eventually(self.bed.leader).restart()

    def depose_controller(self, _):
        """The leader stands still until the other has taken over, and wakes with an old view."""
        leader = eventually(self.bed.leader)
        leader.process.send_signal(signal.SIGSTOP)
        eventually(lambda: self.bed.leader() is not leader)
        leader.process.send_signal(signal.SIGCONT)

    def kill_managers(self, _):
        for rack in self.racks.values():
            rack.ask()[0].restart()

    def kill_plugin(self, rng):
        node = rng.choice(list(self.kubelets.nodes.values()))
        node.plugin.restart()
        node.register()

    def check_that_a_short_job_gives_back(self):
        self.bed.submit("short", 3, 4, size=16, timeLimitSeconds=6)
        self.await_condition("short", "Assembled=False Waiting: its pods hold")
        self.bed.submit("next", 4, 4, size=16)
        self.await_event("short", "GaveBack: after 6 s: its pods hold")
        self.vpod_of(self.kubelets.await_running("next", 4))
        self.assertEqual(self.kubelets.of("short"), [])


class Quick(ClusterTest):
    def test_the_example_runs_and_shows_its_health(self):
        self.bed.tool("kubectl", "create", "-f", TOP / "integrations/kubernetes/example-job.yaml")
        containers = self.kubelets.await_running("train", 2)
        vpod, rack = self.vpod_of(containers), self.racks[containers[0].environment["UALINK_RACK"]]
        guids = {accelerator["id"]: accelerator["guid"] for accelerator in rack.ctl("accel", "list")}
        for container in containers:
            self.assertEqual({name for name in container.cdi_devices if name.startswith("ualink/")},
                             {f"ualink/accelerator={guids[a]}" for a in container.accelerators})
            first = min(container.accelerators)
            self.assertEqual(container.environment["UALINK_ACCELERATORS"], f"{first}-{first + 3}")
            self.assertRegex(container.environment["UALINK_VPOD_ACCELERATORS"], f"^{vpod.accelerators[0]}-")

        rack.simulate(f"fail link {vpod.accelerators[0]}/0")
        self.await_condition("train", "Healthy=False Degraded: bandwidth 2/3")
        self.assertIn("bandwidth 2/3", self.bed.tool("kubectl", "describe", "resourceclaim", "train"))
        rack.simulate("restore all")
        self.await_condition("train", "Healthy=True")
        # A pod that ends takes its accelerators out. The other keeps its vPod, even without the claim.
        self.api.call("DELETE", f"{RESOURCE}/namespaces/default/resourceclaims/train")
        containers[0].finish.set()
        eventually(lambda: set(rack.vpods()[vpod.name].accelerators) == containers[1].accelerators)

    def test_only_fit_accelerators_are_offered(self):
        def offered(node):
            return [device["id"] for device in self.bed.offers().get(node, [])]

        self.assertEqual(self.bed.offers()["b-node1"][2], {
            "id": 6, "index": 2, "rack": "b", "stations": 3, "bandwidthPercent": 100,
            "guid": self.b.ctl("accel", "show", "6")["guid"]})
        self.b.ctl("drain", "node", "node1")
        self.b.simulate("cut node node2")
        for port in range(3):
            self.b.simulate(f"fail link 12/{port}")
        eventually(lambda: [offered(node) for node in self.b.nodes] == [[0, 1, 2, 3], [], [], [13, 14, 15]])
        self.b.simulate("restore all")
        self.b.ctl("undrain", "node", "node1")
        # As a kubelet does when it starts.
        self.api.call("DELETE", f"{RESOURCE}/resourceslices/b-node0-ualink.org")
        eventually(lambda: sum((offered(node) for node in self.b.nodes), []) == list(range(16)))

    def test_no_container_starts_before_the_devices_confirm(self):
        self.b.simulate("freeze node node3")
        self.bed.submit("big", 4, 4, size=16, encrypted=True)
        self.await_condition("big", "Assembled=False Waiting: the vpod waits for node3")
        eventually(lambda: any("describe resourceclaim big" in error for error in self.kubelets.errors))
        self.assertEqual(self.kubelets.running, [])
        self.b.simulate("restore all")
        self.assertTrue(self.vpod_of(self.kubelets.await_running("big", 4)).encrypted)

    def test_a_job_that_cannot_be_completed_gives_back(self):
        self.check_that_a_short_job_gives_back()

    def test_a_pod_that_was_never_bound_gives_back(self):
        """As after a scheduler that lost the API server between allocating and binding."""
        def status(name):
            return self.api.get(f"{claims}/{name}")["status"]

        claims = f"{RESOURCE}/namespaces/default/resourceclaims"
        self.bed.submit("half", 1, 1, pod_spec={"schedulerName": "none"})
        rack = eventually(lambda: status("half").get("allocation"))["devices"]["results"][0]["pool"]
        (pod,) = self.api.list("/api/v1/pods?labelSelector=job-name=half")
        own = pod["status"]["resourceClaimStatuses"][0]["resourceClaimName"]
        device = {"request": "accelerators", "driver": "ualink.org", "pool": f"{rack}-node0", "device": "accelerator-1"}
        self.api.call("PATCH", f"{claims}/{own}/status", {"status": {
            "allocation": {"devices": {"results": [device]}},
            "reservedFor": [{"resource": "pods", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]}]}})
        eventually(self.racks[rack].vpods)
        self.api.call("PATCH", f"{claims}/half/status", {"status": dict.fromkeys(["allocation", "reservedFor", "devices"])})
        eventually(lambda: not status(own) and "allocation" in status("half"), "it is admitted anew, with nothing")

    def test_a_pod_that_is_bound_with_no_accelerators_is_evicted(self):
        """As when the scheduler binds it just after the driver has freed them."""
        self.bed.submit("stranded", 1, 1, pod_spec={"nodeName": "a-node0"})
        eventually(lambda: "stranded" in self.kubelets.evicted)

    def test_a_tenant_keeps_to_its_nodes_and_its_quota(self):
        for name in ("first", "second"):
            self.bed.submit(name, 1, 2, "acme-jobs", size=2)
            (container,) = self.kubelets.await_running(name, 1)
            self.assertIn(container.node, ("a-node2", "a-node3"))
            self.assertEqual(self.vpod_of([container]).tenant, "acme")
        self.bed.submit("third", 1, 2, "acme-jobs", size=2)
        # Rack a has 12 free, of which the others may have 8.
        self.bed.submit("other", 3, 4, size=12)
        self.assertEqual({c.node[0] for c in self.kubelets.await_running("other", 3)}, {"b"})
        self.bed.submit("rest", 8, 1)
        self.assertEqual({c.node for c in self.kubelets.await_running("rest", 8)}, {"a-node0", "a-node1"})
        self.await_event("third", "its quota is 4", "acme-jobs")
        self.kubelets.of("first")[0].finish.set()
        self.kubelets.await_running("third", 1)
        self.assertEqual(self.kubelets.evicted, [])

    def test_what_cannot_be_had_waits_and_says_why(self):
        self.bed.submit("typo", 1, 1, sise=1)
        self.bed.submit("text", 1, 1, size="8")
        self.bed.submit("huge", 5, 4, size=20)
        self.bed.submit("bare", 1, 1, vpod=False)
        self.await_event("typo", 'InvalidClaim: the parameter "sise" is unknown')
        self.await_event("text", 'the parameter "size" is "8"; give a whole number from 1 to 1024')
        self.await_event("huge", "Rack b: the job needs 20 accelerators, up to 4 on a node")
        eventually(lambda: any("only with a vpod" in error for error in self.kubelets.errors))
        self.assertEqual(self.kubelets.running, [])
        self.assertEqual([name[:4] for name in self.bed.allocated_claims()], ["bare"])

    def test_a_pod_that_asks_for_all_of_a_node_counts_as_that_many(self):
        self.bed.submit("whole", 5, "All", size=20)
        self.await_event("whole", "the job needs 20 accelerators, up to 4 on a node")

    def test_a_pod_that_is_repeated_after_the_others_have_succeeded_runs_alone(self):
        self.bed.submit("partly", 2, 4, size=8, timeLimitSeconds=3600)
        first, _ = self.kubelets.await_running("partly", 2)
        first.finish.set()
        (last,) = self.kubelets.await_running("partly", 1)
        eventually(lambda: self.api.list("/api/v1/pods?fieldSelector=status.phase=Succeeded"))
        (pod,) = self.api.list("/api/v1/pods?fieldSelector=status.phase=Running")
        self.api.call("DELETE", f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}")
        self.vpod_of(eventually(lambda: [c for c in self.kubelets.of("partly") if c is not last]))

    def test_two_jobs_never_share_a_claim_for_accelerators(self):
        self.api.create(f"{RESOURCE}/namespaces/default/resourceclaims", "shared", spec=accelerator_claim(2))
        for name in ("older", "newer"):
            self.bed.submit(name, 1, 2, pod_spec={"resourceClaims": [
                {"name": "vpod", "resourceClaimName": name}, {"name": "accelerators", "resourceClaimName": "shared"}]})
            if name == "older":
                (older,) = self.kubelets.await_running(name, 1)
                # Kubernetes gives a pod's age in whole seconds.
                eventually(lambda: time.monotonic() > older.started + 1)
        self.await_event("newer", "names claim shared, as a pod of another job does")
        self.assertEqual(self.kubelets.of("newer"), [])
        older.finish.set()
        self.vpod_of(self.kubelets.await_running("newer", 1))

    def test_a_floor_keeps_a_job_off_weak_nodes(self):
        self.b.simulate("fail link 5/0")
        eventually(lambda: self.bed.offers()["b-node1"][1]["bandwidthPercent"] == 66)
        self.bed.submit("strict", 3, 4, size=12, bandwidthFloorPercent=80)
        vpod = self.vpod_of(self.kubelets.await_running("strict", 3))
        self.assertEqual((vpod.nodes, vpod.bandwidth_floor.numerator), (["node0", "node2", "node3"], 4))
        self.b.simulate("restore all")

    def test_the_chart_gives_each_role_no_more_than_it_needs(self):
        def status(account, method, path, body=None):
            try:
                Api(self.api.address, Path("accounts", account, "token").read_text()).call(method, path, body)
            except ApiError as error:
                return error.code
            return 200

        def slice_of(node, **more):
            return {"metadata": {"name": f"{node}-ualink.org"}, "spec": {
                "driver": "ualink.org", "nodeName": node, "pool": {"name": node, "resourceSliceCount": 1}, **more}}

        slices = f"{RESOURCE}/resourceslices"
        self.assertEqual(status("a-node0", "POST", slices, slice_of("a-node0")), 409)
        self.assertEqual(status("a-node0", "POST", slices, slice_of("a-node1")), 422)
        self.assertEqual(status("a-node0", "POST", slices, slice_of("a-node0", devices=[{"name": "x"}])), 422)
        self.assertEqual(status("a-node0", "PATCH", f"{RESOURCE}/namespaces/default/resourceclaims/x/status", {"a": 1}), 403)
        self.assertEqual(status("ualdra-controller", "GET", "/api/v1/pods"), 200)
        for account in ("a-node0", "ualdra-controller"):
            self.assertEqual(status(account, "GET", "/api/v1/namespaces/ualink/secrets"), 403)
        version = (TOP / "VERSION").read_text().strip()
        self.assertIn(f"\nversion: {version}\n", (TOP / "integrations/kubernetes/chart/Chart.yaml").read_text())

    def test_jobs_come_and_go_through_faults(self):
        self.churn(20, [self.kill_controller, self.kill_managers, self.kill_plugin, self.depose_controller])


class Long(ClusterTest):
    def test_200_jobs_come_and_go_through_faults(self):
        self.churn(200, [self.kill_controller, self.kill_managers, self.kill_plugin, self.kill_controller,
                         self.depose_controller])

    def test_a_job_leaves_a_rack_in_which_its_pods_cannot_run(self):
        # Of two racks with the same room, it tries the first.
        on_node = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b-node0"]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [on_node]}}}
        self.bed.submit("picky", 2, 2, pod_spec={"affinity": affinity}, size=4, timeLimitSeconds=3600)
        self.vpod_of(self.kubelets.await_running("picky", 2))
        self.assertRegex("".join(map(Path.read_text, Path().glob("controller?.log"))), "picky: admitted .* of rack a")

    def test_the_api_server_and_every_watch_are_lost(self):
        self.churn(15, [lambda _: None, lambda _: self.bed.api_server.restart(), lambda _: None])


class BindingConditions(ClusterTest):
    gates = "DRADeviceBindingConditions=true"
    reads_contexts = False

    def test_a_job_gives_back_without_losing_a_pod(self):
        self.check_that_a_short_job_gives_back()
        pods = self.api.list("/api/v1/pods?labelSelector=job-name=short")
        self.assertEqual([pod["spec"].get("nodeName") for pod in pods], [None] * 3)
        self.assertEqual(self.kubelets.evicted, [])


if __name__ == "__main__":
    unittest.main()
