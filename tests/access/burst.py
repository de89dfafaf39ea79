# SPDX-License-Identifier: Apache-2.0
"""Usage: burst.py ADDRESS HOLDER VPOD MANAGER_PID DESCRIPTOR LINE

While the manager is stopped, sends it 60 changes, and then writes the line to the descriptor.
"""

import os
import signal
import sys
import time

from dial import dial
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

address, holder, vpod, manager, descriptor, line = sys.argv[1:]
stub = api_grpc.FabricStub(dial(address, holder))
stub.ListVpods(api.ListVpodsRequest())
os.kill(int(manager), signal.SIGSTOP)
changes = [api.UpdateVpodRequest(name=vpod, labels={"n": str(n)}) for n in range(60)]
calls = [stub.UpdateVpod.future(change) for change in changes]
os.write(int(descriptor), line.encode() + b"\n")
time.sleep(1)
os.kill(int(manager), signal.SIGCONT)
for call in calls:
    call.result()
