# SPDX-License-Identifier: Apache-2.0
"""Makes random changes while the manager is killed at random moments. Usage: SEED CHANGES

It runs where ualsim has been started. A change whose answer is lost is sent again with its request
ID. After each crash the vPods must be those that the answers add up to, and at the end a watcher
that ran throughout must have seen each event, and each change, exactly once.
"""

import json
import os
import random
import subprocess
import sys
import threading
import time
from typing import Any

import grpc
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

SERVER = os.environ["UALCTL_SERVER"]
WAIT_TIMEOUT = 300
ACCELERATORS = set(range(8))
CHANGES_PER_KILL = 12

Vpods = dict[str, set[int]]


class Manager:
    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        with open("manager.log", "a") as log:
            self.process = subprocess.Popen(
                ["ualfmd", "--config", "sim/ualfmd.yaml", "--state-dir", "state"]
                + ["--listen", SERVER, "--node-listen", f"unix:{os.getcwd()}/nodes.sock"],
                stderr=log,
            )
        options = [(f"grpc.{which}_reconnect_backoff_ms", 100) for which in ("initial", "max")]
        options.append(("grpc.use_local_subchannel_pool", 1))
        self.stub = api_grpc.FabricStub(grpc.insecure_channel(SERVER, options))

    def restart(self) -> None:
        assert self.process.wait(WAIT_TIMEOUT) == -9, "the manager ended by itself"
        self.start()

    def settle(self) -> api.Status:
        request = api.GetStatusRequest(expect_links=48, max_wait={"seconds": WAIT_TIMEOUT})
        status = self.stub.GetStatus(request, wait_for_ready=True, timeout=2 * WAIT_TIMEOUT)
        assert status.settled, status
        return status

    def vpods(self) -> Vpods:
        listed = self.stub.ListVpods(api.ListVpodsRequest()).vpods
        return {v.name: set(v.accelerators) for v in listed if v.state != api.VPOD_STATE_DELETING}


def choose(rng: random.Random, before: Vpods, name: str) -> tuple[str, Any, Vpods]:
    """An RPC, its request, and the vPods that it leaves."""
    after = {vpod: set(members) for vpod, members in before.items()}
    free = sorted(ACCELERATORS.difference(*before.values()))
    filled = sorted(vpod for vpod in before if before[vpod])
    kinds = ["create"] * bool(free) + ["delete"] * bool(before) + ["remove"] * bool(filled)
    kinds += ["add"] * bool(free and before) + ["move"] * bool(filled and len(before) > 1)
    kind = rng.choice(kinds)
    if kind == "delete":
        name = rng.choice(sorted(before))
        del after[name]
        return "DeleteVpod", api.DeleteVpodRequest(name=name), after
    if kind in ("create", "add"):
        ids = rng.sample(free, rng.randint(1, min(3, len(free))))
        if kind == "create":
            after[name] = set(ids)
            return "CreateVpod", api.CreateVpodRequest(name=name, accelerators=ids), after
        name = rng.choice(sorted(before))
        after[name].update(ids)
        return "AddMembers", api.AddMembersRequest(name=name, accelerators=ids), after
    name = rng.choice(filled)
    ids = [rng.choice(sorted(before[name]))]
    after[name].difference_update(ids)
    if kind == "remove":
        return "RemoveMembers", api.RemoveMembersRequest(name=name, accelerators=ids), after
    target = rng.choice(sorted(set(before) - {name}))
    after[target].update(ids)
    return "MoveMembers", api.MoveMembersRequest(source=name, target=target, accelerators=ids), after


def change_through_a_kill(
    manager: Manager, rpc: str, request: Any, delay: float, before: Vpods, after: Vpods
) -> str:
    killer = threading.Timer(delay, manager.process.kill)
    killer.start()
    try:
        answer = getattr(manager.stub, rpc)(request, timeout=WAIT_TIMEOUT)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.UNAVAILABLE, error
        answer = None
    manager.restart()
    manager.settle()
    found = manager.vpods()
    assert found == after or (answer is None and found == before), (request, found, after)
    again = getattr(manager.stub, rpc)(request, timeout=WAIT_TIMEOUT)
    assert answer in (None, again), (answer, again)
    return "answered" if answer is not None else "stored" if found == after else "lost"


def check_watcher(manager: Manager, request_ids: list[str]) -> None:
    last = manager.settle().revision
    deadline = time.monotonic() + WAIT_TIMEOUT
    while True:
        with open("events") as file:
            events = [json.loads(line) for line in file if line.endswith("\n")]
        if events and events[-1]["revision"] >= last:
            break
        assert time.monotonic() < deadline, "the watcher fell behind for good"
        time.sleep(0.1)
    assert [event["revision"] for event in events] == list(range(1, len(events) + 1))
    # A move is an event for each of its vPods.
    told = [(event["request_id"], event["vpods"][0]) for event in events if event["request_id"]]
    assert len(told) == len(set(told)), "a change was made twice"
    assert list(dict.fromkeys(request_id for request_id, _ in told)) == request_ids


def run(manager: Manager, seed: int, count: int) -> None:
    rng = random.Random(seed)
    vpods: Vpods = {}
    outcomes = []
    call_seconds = 0.005
    for number in range(count):
        rpc, request, after = choose(rng, vpods, f"v{number}")
        request.options.request_id = f"r{number}"
        if rng.randrange(CHANGES_PER_KILL) == 0 or number == count // 2:
            # Before the change is stored, between that and the answer, or while devices take it.
            delay = rng.uniform(0, 1.5) * call_seconds
            outcomes.append(change_through_a_kill(manager, rpc, request, delay, vpods, after))
        else:
            started = time.monotonic()
            getattr(manager.stub, rpc)(request, timeout=WAIT_TIMEOUT)
            call_seconds = time.monotonic() - started
        vpods = after
        assert manager.vpods() == vpods, request
        manager.settle()
    check_watcher(manager, [f"r{number}" for number in range(count)])
    print("the changes at the kills were", *sorted(outcomes))


def main() -> None:
    manager = Manager()
    watcher = None
    try:
        manager.settle()
        with open("events", "w") as events:
            command = ["ualctl", "event", "watch", "--since", "0", "-o", "json"]
            watcher = subprocess.Popen(command, stdout=events)
        # Only once it has had an answer does it wait for a manager that is away.
        while os.path.getsize("events") == 0:
            assert watcher.poll() is None
            time.sleep(0.1)
        run(manager, int(sys.argv[1]), int(sys.argv[2]))
    finally:
        manager.process.kill()
        if watcher:
            watcher.kill()


main()
