# SPDX-License-Identifier: Apache-2.0
"""One watcher is frozen while more events come than its connection can hold."""

import json
import os
import signal
import subprocess

import grpc
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

WAIT_TIMEOUT = 120
VPODS = 100
ROUNDS = 20


def churn(stub: api_grpc.FabricStub) -> None:
    for number in range(ROUNDS):
        labels = {f"key{key}": f"{number:0200}" for key in range(4)}
        layout = [api.VpodSpec(name=f"{vpod:063}", labels=labels) for vpod in range(VPODS)]
        options = api.ChangeOptions(request_id=f"{number:0128}")
        request = api.ApplyLayoutRequest(options=options, vpods=layout, prune=True)
        stub.ApplyLayout(request, timeout=WAIT_TIMEOUT)


def main() -> None:
    stub = api_grpc.FabricStub(grpc.insecure_channel(os.environ["UALCTL_SERVER"]))
    command = ["ualctl", "event", "watch", "--since", "0", "-o", "json"]
    slow = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert slow.stdout
    try:
        assert json.loads(slow.stdout.readline())["revision"] == 1
        slow.send_signal(signal.SIGSTOP)
        churn(stub)
        last = stub.GetStatus(api.GetStatusRequest(), timeout=WAIT_TIMEOUT).revision
        assert last > VPODS * ROUNDS

        size = 0
        for response in stub.Watch(api.WatchRequest(since=0), timeout=WAIT_TIMEOUT):
            size += response.ByteSize()
            if response.revision >= last:
                break
        with open("/proc/sys/net/core/wmem_default") as socket_buffer:
            assert size > 2 * int(socket_buffer.read()), size

        slow.send_signal(signal.SIGCONT)
        for revision in range(2, last + 1):
            assert json.loads(slow.stdout.readline())["revision"] == revision
    finally:
        slow.kill()


main()
