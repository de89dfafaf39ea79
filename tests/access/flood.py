# SPDX-License-Identifier: Apache-2.0
"""Usage: flood.py ADDRESS HOLDER VPOD

Changes and reads as fast as it can, until the file "stop" exists.
Prints each kind of outcome when it first meets it.
"""

import itertools
import os
import sys
import threading

import grpc
from dial import dial
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

address, holder, vpod = sys.argv[1:]
serial = itertools.count()
seen: set[str] = set()


def flood() -> None:
    stub = api_grpc.FabricStub(dial(address, holder))
    while not os.path.exists("stop"):
        labels = [{"n": str(next(serial))} for _ in range(40)]
        changes = [api.UpdateVpodRequest(name=vpod, labels=one) for one in labels]
        calls = [stub.UpdateVpod.future(change) for change in changes]
        calls += [stub.ListVpods.future(api.ListVpodsRequest()) for _ in range(10)]
        for call in calls:
            done = call.code() == grpc.StatusCode.OK
            kind = "OK" if done else call.details().split(" limit of ")[-1]
            if kind not in seen:
                seen.add(kind)
                print(kind, flush=True)


for _ in range(4):
    threading.Thread(target=flood).start()
