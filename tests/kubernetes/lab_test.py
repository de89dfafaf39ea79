# SPDX-License-Identifier: Apache-2.0
"""The chart on a whole cluster in the lab: the control plane, a kubelet and containerd on each of
two nodes, the real driver and real frames. Start it with tests/kubernetes/run-lab.
"""

import base64
import json
import os
import sys
import time
from pathlib import Path

from control_plane import RESOURCE, ControlPlane, Daemon, eventually, run
from lab_nodes import LabNode

IMAGES = Path.cwd()
WORK = Path("/run/kubernetes")
SHARED = WORK / "shared"
HEAD = "198.18.0.1"
BEGAN = time.monotonic()

# Each pod has a folder in /shared, where it leaves its results and the test leaves it handles.
PROLOGUE = """
own=${UALINK_ACCELERATORS%%[-,]*}
mkdir /shared/$JOB-$own
cd /shared/$JOB-$own
await() { until [ -s $1 ]; do sleep 1; done; }
echo /dev/ualink* >devices
echo $UALINK_VPOD >vpod
ualperf export --on $own >guarded &
guard=$!
await guarded
"""

# The load shows that the handle which the intruder gets is a good one.
TRAIN = """
ualperf export --on $own --size 1M >window &
await peer
read window guarded <peer
ualperf access --from $own --handle $guarded --op load
ualperf verify --from $own --handle $window --seconds 2 -o json >traffic
await finish
kill $guard
wait $guard
"""

# The first store shows that its accelerator works.
INTRUDER = """
ualperf access --from $own --handle $(cat guarded)
for handle in $HANDLES; do
    status=0
    ualperf access --from $own --handle $handle 2>>refusals || status=$?
    [ $status = 1 ]
done
"""


def say(text):
    print(f"kubernetes: {time.monotonic() - BEGAN:3.0f} s: {text}", flush=True)


def ualctl(*arguments):
    return json.loads(run("ualctl", "--timeout=600", "-o", "json", *arguments))


def first_line(path):
    """Nothing until it is complete."""
    text = path.read_text() if path.exists() else ""
    return text[:text.find("\n") + 1].strip()


class Cluster:
    def __init__(self):
        self.plane, self.nodes = None, []

    def start(self):
        self.serve_the_api_over_tcp()
        self.nodes = [LabNode(slot, IMAGES / "images.tar") for slot in range(2)]
        say("containerd has the images")
        # No proxy runs, so the API server listens where pods look for it: at the first service address.
        self.plane = ControlPlane(["daemonset", "deployment", "replicaset", "root-ca-certificate-publisher"],
                                  address=f"{HEAD}:443", services="198.18.0.0/24")
        self.api = self.plane.api
        say("the API server is ready")
        self.install_chart()
        say("the chart is installed")
        for node in self.nodes:
            node.start_kubelet(self.plane.kubeconfig)
        self.wait(lambda: sum(map(len, self.plane.offers().values())) == 8, "all accelerators are offered")

    def serve_the_api_over_tcp(self):
        run("uallab", "stop", "manager")
        Daemon("ualfmd", "ualfmd", "--config=/run/uallab/manager/config.yaml", "--state-dir=/run/uallab/manager/state",
               "--listen=unix:/run/ualink/ualfmd.sock", f"--listen={HEAD}:9342", f"--node-listen={HEAD}:9340")
        ualctl("status", "--wait", "--expect-links=16")

    def install_chart(self):
        """As the manual says for a contexts file."""
        run("ualctl", "pki", "issue", "admin", "kubernetes", "--ca=/run/uallab/ca", "--out=site")
        run("env", "UALCTL_CONFIG=site/contexts.yaml",
            "ualctl", "context", "add", "lab", f"--server={HEAD}:9342", "--tls=site")
        self.plane.add_namespace("ualink")
        self.api.create("/api/v1/namespaces/ualink/secrets", "racks", data={
            path.name: base64.b64encode(path.read_bytes()).decode() for path in Path("site").iterdir()})
        values = {"image": "localhost/ualdra:test", "imagePullPolicy": "Never", "contextsSecret": "racks",
                  "controller": {"replicas": 1, "leaseSeconds": 300, "hostNetwork": True},
                  "node": {"hostNetwork": True}}
        # The tests on the host check it against the API's schemas, which is slow in emulation.
        self.plane.install_chart(values, "--disable-openapi-validation",
                                 chart=IMAGES / "ualdra/usr/share/ualink/kubernetes/chart")

    def wait(self, condition, what):
        """Gives up at once if a daemon has ended or a job's pod has failed."""

        def check():
            ended = [daemon.name for daemon in Daemon.all if daemon.process.poll() is not None]
            assert not ended, f"{ended} ended before {what}"
            assert not self.pods("Failed"), f"a pod failed before {what}"
            return condition()

        value = eventually(check, what, pause=3)
        say(what)
        return value

    def pods(self, phase):
        return self.api.list(f"/api/v1/namespaces/default/pods?fieldSelector=status.phase={phase}")

    def submit(self, job, pods, each, script, **variables):
        container = {
            "name": "main", "image": "localhost/job:test", "imagePullPolicy": "Never",
            "command": ["sh", "-ec", (PROLOGUE + script).replace("$", "$$")],
            "env": [{"name": name, "value": value} for name, value in {"JOB": job, **variables}.items()],
            "resources": {"claims": [{"name": "accelerators"}]},
            "volumeMounts": [{"name": "shared", "mountPath": "/shared"}]}
        self.plane.submit(job, pods, each, size=pods * each, timeLimitSeconds=3600, pod_spec={
            "hostNetwork": True, "automountServiceAccountToken": False, "containers": [container],
            "volumes": [{"name": "shared", "hostPath": {"path": str(SHARED)}}]})

    def await_files(self, job, pods, name, what):
        """Gives the pods' folders, once each has a line in that file."""

        def folders():
            done = [folder for folder in sorted(SHARED.glob(f"{job}-*")) if first_line(folder / name)]
            return len(done) == pods and done

        return self.wait(folders, what)

    def allocations(self, job):
        """The IDs that the scheduler gave each of its pods, lowest first."""
        claims = self.api.list(f"{RESOURCE}/namespaces/default/resourceclaims")
        return sorted(
            sorted(int(result["device"].split("-")[1]) for result in claim["status"]["allocation"]["devices"]["results"])
            for claim in claims if claim["metadata"]["name"].startswith(f"{job}-"))

    def print_logs(self):
        Daemon.print_logs(40)
        files = [log for node in self.nodes for log in node.container_logs()] + sorted(SHARED.glob("*/*"))
        for path in files:
            print(f"{path}:\n{path.read_text()}", file=sys.stderr)
        for event in self.api.list("/api/v1/events") if self.plane else []:
            print(f"{event['involvedObject']['name']}: {event['reason']}: {event['message']}", file=sys.stderr)


def accelerators_in(folder):
    """Those whose device files the pod's container has."""
    devices = (folder / "devices").read_text().split()
    return sorted(int(Path("/sys/class/ualink", Path(device).name, "accel_id").read_text()) for device in devices)


def test_two_jobs(cluster):
    # Two pods of three cannot share a node, and leave room for the intruder beside one of them.
    cluster.submit("train", 2, 3, TRAIN)
    pods = cluster.await_files("train", 2, "window", "both pods of the first job run")
    held = [accelerators_in(pod) for pod in pods]
    assert held == cluster.allocations("train"), held
    assert [{number // 4 for number in numbers} for numbers in held] == [{0}, {1}], held
    (vpod,) = ualctl("vpod", "list")
    assert (vpod["state"], vpod["accelerators"]) == ("ready", held[0] + held[1]), vpod
    assert [first_line(pod / "vpod") for pod in pods] == [vpod["name"]] * 2

    for pod, peer in zip(pods, reversed(pods)):
        (pod / "peer").write_text(f"{first_line(peer / 'window')} {first_line(peer / 'guarded')}\n")
    for pod in cluster.await_files("train", 2, "traffic", "they have exchanged traffic"):
        traffic = json.loads((pod / "traffic").read_text())
        assert traffic["ok"] and min(traffic[kind] for kind in ("stores", "loads", "atomics")) > 0, traffic
        say(f"{pod.name} checked {traffic['operations']} operations")

    cluster.submit("intruder", 1, 1, INTRUDER, HANDLES=" ".join(first_line(pod / "guarded") for pod in pods))
    cluster.wait(lambda: cluster.pods("Succeeded"), "the second job has ended")
    (intruder,) = SHARED.glob("intruder-*")
    (own,) = accelerators_in(intruder)
    assert own not in vpod["accelerators"] and first_line(intruder / "vpod") not in ("", vpod["name"])
    refusals = (intruder / "refusals").read_text().splitlines()
    assert ["not in this vPod" in line for line in refusals] == [True, True], refusals
    say(refusals[0])

    for pod in pods:
        (pod / "finish").write_text("now\n")
    cluster.wait(lambda: len(cluster.pods("Succeeded")) == 3, "the first job has ended")
    assert [(pod / "guarded").read_text().splitlines()[1:] for pod in pods] == [["unchanged"]] * 2
    cluster.wait(lambda: not ualctl("vpod", "list"), "no vPod is left")
    assert [path.name for node in cluster.nodes for path in node.path("/run/cdi").iterdir()] == ["ualink.json"] * 2


if __name__ == "__main__":
    SHARED.mkdir(parents=True)
    os.chdir(WORK)
    # Go's programs then collect garbage less often, which costs much in emulation.
    os.environ["GOGC"] = "400"
    cluster = Cluster()
    try:
        cluster.start()
        test_two_jobs(cluster)
    except BaseException:
        cluster.print_logs()
        raise
    say("passed")
