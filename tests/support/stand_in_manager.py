# SPDX-License-Identifier: Apache-2.0
"""A manager whose rack is in trouble, to show what ualctl says then. Usage: ADDRESS

The name of a vPod chooses what happens to it.
"""

import sys
import threading
import time
from concurrent import futures

import grpc
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

PENDING = [
    api.DeviceCondition(kind=api.DEVICE_KIND_NODE, name=f"node{i}", detail="has not confirmed")
    for i in range(3)
]


class Troubled(api_grpc.FabricServicer):
    def __init__(self) -> None:
        self.vpod = api.Vpod()
        self.waits = 0
        self.request_ids: set[str] = set()

    def GetStatus(self, request: api.GetStatusRequest, _: grpc.ServicerContext) -> api.Status:
        time.sleep(request.max_wait.ToNanoseconds() / 1e9)
        return api.Status(
            accelerators=api.Count(up=8, total=8),
            pending=PENDING,
            held_down_links=2,
            modules=[
                api.ModuleVersions(loaded="0.1", installed="0.2", nodes=["node0", "node2"]),
                api.ModuleVersions(loaded="0.2", installed="0.2", nodes=["node1"]),
            ],
            unreachable=[api.DeviceCondition(name="tray1-sw0", detail="connection refused")],
            kept_out=[api.DeviceCondition(name="odd\x1b[2J", detail="other\ndomain")],
        )

    def ListLinks(
        self, request: api.ListLinksRequest, context: grpc.ServicerContext
    ) -> api.ListLinksResponse:
        if request.page_token:
            context.abort(grpc.StatusCode.INTERNAL, "second\npage")
        return api.ListLinksResponse(links=[api.Link(name="0/0")], next_page_token="more")

    def CreateVpod(
        self, request: api.CreateVpodRequest, context: grpc.ServicerContext
    ) -> api.CreateVpodResponse:
        if request.name == "unanswered":
            threading.Event().wait()
        if request.name == "interrupted" and request.options.request_id not in self.request_ids:
            self.request_ids.add(request.options.request_id)
            context.abort(grpc.StatusCode.UNAVAILABLE, "restarting")
        self.vpod = api.Vpod(
            name=request.name, state=api.VPOD_STATE_PENDING, accelerators=request.accelerators
        )
        return api.CreateVpodResponse(vpod=self.vpod)

    def DeleteVpod(
        self, request: api.DeleteVpodRequest, context: grpc.ServicerContext
    ) -> api.DeleteVpodResponse:
        if not request.force:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "windows are open")
        self.vpod = api.Vpod(name=request.name, state=api.VPOD_STATE_DELETING)
        return api.DeleteVpodResponse(vpod=self.vpod)

    def ApplyLayout(
        self, request: api.ApplyLayoutRequest, context: grpc.ServicerContext
    ) -> api.ApplyLayoutResponse:
        if "shown" in request.options.etags:
            context.set_trailing_metadata([("ualink-error-reason", "ERROR_REASON_ETAG_MISMATCH")])
            context.abort(grpc.StatusCode.ABORTED, "stale etag")
        difference = api.Difference(kind=api.DIFFERENCE_KIND_DELETE, vpod="a")
        return api.ApplyLayoutResponse(differences=[difference], etag="shown")

    def WaitVpod(
        self, request: api.WaitVpodRequest, _: grpc.ServicerContext
    ) -> api.WaitVpodResponse:
        if request.name == "unconfirmed":
            threading.Event().wait()
        self.waits += 1
        if request.name == "stuck" or self.waits == 1:
            time.sleep(request.max_wait.ToNanoseconds() / 1e9)
            self.vpod.pending.extend(PENDING[len(self.vpod.pending) :])
        else:
            self.vpod.ClearField("pending")
            self.vpod.state = api.VPOD_STATE_READY
            self.vpod.health = api.VPOD_HEALTH_DEGRADED
            self.vpod.bandwidth.CopyFrom(api.Fraction(numerator=5, denominator=6))
        return api.WaitVpodResponse(vpod=self.vpod)


server = grpc.server(futures.ThreadPoolExecutor(8))
api_grpc.add_FabricServicer_to_server(Troubled(), server)
server.add_insecure_port(sys.argv[1])
server.start()
print("listening", flush=True)
server.wait_for_termination()
