# SPDX-License-Identifier: Apache-2.0
"""Times a Job that takes a whole rack, from its submission until its last pod is prepared. The peer
is the same Job with no claim for a vPod. For bench/measure-kubernetes.

Usage: job_start.py ROW RUNS NODES PODS
"""

import json
import os
import sys
import tempfile
import time

from control_plane import Daemon, eventually, run
from testbed import Testbed, write_rack_file

# The scheduler's and the controller manager's allowances of calls are full again after this long.
REFILL_SECONDS = 3


def measure(row, runs, nodes, pods):
    bed, server, accelerators = Testbed(throttled=True), f"unix:{os.getcwd()}/api", 4 * nodes
    Daemon("manager", "ualfmd", "--simulate", write_rack_file("rack", nodes), "--state-dir=state", "--listen", server)
    run("ualctl", "--server", server, "status", "--wait", f"--expect-accels={accelerators}")
    bed.start_driver({"racks": [{"name": "rack", "managers": [server]}]}, [f"node{n}" for n in range(nodes)])
    bed.kubelets.prepare_timeout = 45

    def vpod_sizes():
        vpods = json.loads(run("ualctl", "--server", server, "-o", "json", "vpod", "list"))
        return [len(vpod["accelerators"]) for vpod in vpods]

    for number in range(runs):
        for side, parameters in (("ours", {"size": accelerators}), ("peer", {"vpod": False})):
            print(f"bench: {row}, {side}, run {number + 1} of {runs}", file=sys.stderr)
            time.sleep(REFILL_SECONDS)
            name, began = f"{side}{number}", time.monotonic()
            bed.submit(name, pods, accelerators // pods, **parameters)
            containers = bed.kubelets.await_running(name, pods)
            assert len({a for container in containers for a in container.accelerators}) == accelerators
            assert vpod_sizes() == [accelerators] * (side == "ours")
            print(f"{row} s {side} {max(container.started for container in containers) - began:.3f}", flush=True)
            bed.remove_jobs()
            eventually(lambda: not vpod_sizes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            measure(sys.argv[1], *map(int, sys.argv[2:]))
        except BaseException:
            Daemon.print_logs(10)
            raise
        finally:
            Daemon.kill_all()
