# SPDX-License-Identifier: Apache-2.0
"""Usage: burst.py ADDRESS HOLDER VPOD COUNT MANAGER_PID

Sends that many changes at once, and stops the manager when it has made the first few.
"""

import os
import signal
import sys
import time

from dial import dial
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

address, holder, vpod, count, manager = sys.argv[1:]
stub = api_grpc.FabricStub(dial(address, holder))
stub.ListVpods(api.ListVpodsRequest())
os.kill(int(manager), signal.SIGSTOP)
changes = [api.UpdateVpodRequest(name=vpod, labels={"n": str(n)}) for n in range(int(count))]
calls = [stub.UpdateVpod.future(change) for change in changes]
os.kill(int(manager), signal.SIGCONT)
while sum(call.done() for call in calls) < 10:
    time.sleep(0.001)
os.kill(int(manager), signal.SIGSTOP)
print("stopped", flush=True)
for call in calls:
    call.result()
