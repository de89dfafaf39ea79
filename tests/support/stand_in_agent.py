# SPDX-License-Identifier: Apache-2.0
"""node0's telemetry stream. Usage: stand_in_agent.py measure|lie ADDRESS GUID...

measure: reports traffic on every link of accelerator 0, and lost probes on 0/2; answers no task.
lie: sends what no agent should, and checks how each call ends.
"""

import itertools
import sys
import time
from typing import Iterable, Iterator

import grpc
from ualink.telemetry.v1 import node_telemetry_pb2 as pb
from ualink.telemetry.v1 import node_telemetry_pb2_grpc as pb_grpc

mode, address, *guids = sys.argv[1:]
stub = pb_grpc.NodeTelemetryStub(grpc.insecure_channel(address))
NODE0 = pb.NodeReport(introduction={"name": "node0", "slot": 0})
FIRST_VPOD = 1


def report(*accelerators: dict) -> pb.NodeReport:
    return pb.NodeReport(samples={"accelerators": accelerators})


def sample(guid: str, frames: int) -> dict:
    counters = {"tx_frames": frames, "tx_bytes": frames}
    return {
        "guid": guid,
        "counted": True,
        "ports": [{"port": port, "counters": counters} for port in range(6)],
    }


def measurements() -> Iterator[pb.NodeReport]:
    yield NODE0
    probes = [{"port": 2, "peer_id": peer, "sent": 100, "answered": 90} for peer in (4, 5, 6)]
    # Link 4/3 is bad, and only its peers report it.
    to_bad_link = [{"port": 3, "peer_id": 4, "sent": 100, "answered": 80}]
    for turn in itertools.count():
        yield report(
            sample(guids[0], 1000 * turn) | {"vpod_id": FIRST_VPOD, "probes": probes + to_bad_link},
            {"guid": guids[1], "vpod_id": FIRST_VPOD, "probes": to_bad_link},
        )
        time.sleep(0.2)


def expect(code: grpc.StatusCode, reports: Iterable[pb.NodeReport]) -> None:
    call = stub.Session(iter(reports), timeout=120)
    try:
        list(call)
    except grpc.RpcError:
        pass
    if call.code() != code:
        sys.exit(f"wanted {code}, got {call.code()}: {call.details()}")


def lie() -> None:
    invalid = grpc.StatusCode.INVALID_ARGUMENT
    own = {"guid": guids[0], "vpod_id": FIRST_VPOD}
    expect(invalid, [report()])
    for name, slot in (("node1", 0), ("node0", 65536)):
        stranger = pb.NodeReport(introduction={"name": name, "slot": slot})
        expect(grpc.StatusCode.UNAVAILABLE, [stranger])
    expect(invalid, [NODE0, report(*[own] * 65)])
    expect(invalid, [NODE0, report(own | {"ports": [{}] * 257})])
    for probe in ({"port": 65536}, {"peer_id": 1024}, {"sent": 256}, {"answered": 1}):
        expect(invalid, [NODE0, report(own | {"probes": [probe]})])
    unasked = pb.NodeReport(result={"id": 1})
    extremes = [report(sample(guid, n)) for guid in (guids[0], guids[4]) for n in (0, 2**64 - 1)]
    expect(grpc.StatusCode.OK, [NODE0, unasked, pb.NodeReport(), *extremes])


if mode == "lie":
    lie()
else:
    for _ in stub.Session(measurements()):
        pass
