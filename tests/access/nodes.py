# SPDX-License-Identifier: Apache-2.0
"""What the holder of node0's certificate can do. Usage: nodes.py ADDRESS HOLDER [TEST...]

node0's own agent must be away.
"""

import sys
import time
import unittest
from collections.abc import Callable, Iterable

import grpc
from dial import dial
from ualink.node.v1 import node_pb2, node_pb2_grpc
from ualink.telemetry.v1 import node_telemetry_pb2, node_telemetry_pb2_grpc

channel = dial(*sys.argv[1:3])
session = node_pb2_grpc.NodeServiceStub(channel).Session
telemetry = node_telemetry_pb2_grpc.NodeTelemetryStub(channel).Session


def hello(name: str, slot: int) -> node_pb2.NodeMessage:
    """Of another domain, so that one which passes for its node is kept out for that alone."""
    fields = {"domain": "elsewhere", "profile": "ualoe", "chassis_id": name, "accelerator_slots": 4}
    return node_pb2.NodeMessage(hello={"name": name, "slot": slot, **fields})


def introduction(name: str, slot: int) -> node_telemetry_pb2.NodeReport:
    return node_telemetry_pb2.NodeReport(introduction={"name": name, "slot": slot})


def end_of(method: Callable, messages: Iterable) -> str:
    call = method(iter(messages), timeout=120)
    try:
        list(call)
    except grpc.RpcError:
        pass
    return f"{call.code().name}: {call.details()}"


class Claims(unittest.TestCase):
    def test_its_own_name_and_slot_pass(self) -> None:
        self.assertRegex(end_of(session, [hello("node0", 0)]), "^FAILED_PRECONDITION.*elsewhere")
        self.assertRegex(end_of(telemetry, [introduction("node0", 0)]), "^OK")

    def test_no_other_does(self) -> None:
        refusal = '^PERMISSION_DENIED: the certificate is of node "node0" in slot 0'
        for claim in (("node1", 1), ("node0", 1), ("node1", 0)):
            self.assertRegex(end_of(session, [hello(*claim)]), refusal)
            self.assertRegex(end_of(telemetry, [introduction(*claim)]), refusal)


class Rates(unittest.TestCase):
    """A slow machine only makes these take longer, which passes."""

    def test_reconnects_are_slowed_and_not_refused(self) -> None:
        start = time.monotonic()
        for _ in range(50 + 10):
            self.assertRegex(end_of(session, []), "^OK")
        self.assertGreater(time.monotonic() - start, 1.9)

    def test_messages_are_slowed_and_not_dropped(self) -> None:
        start = time.monotonic()
        large = node_telemetry_pb2.NodeReport(result={"error": "x" * (9 << 14)})
        reports = [introduction("node0", 0), *[large] * 650]
        self.assertRegex(end_of(telemetry, reports), "^OK")
        self.assertGreater(time.monotonic() - start, 2.9)


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
