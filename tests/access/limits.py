# SPDX-License-Identifier: Apache-2.0
"""Usage: limits.py ADDRESS [TEST...], with the certificates of tenants t0 to t5, and calm."""

import sys
import time
import unittest
from collections.abc import Callable

import grpc
from dial import dial, reason_of
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

WAIT_TIMEOUT = 120
LIST = api.ListVpodsRequest()
# A tenant is shown no accelerator, so this lasts.
WAIT = api.GetStatusRequest(max_wait={"seconds": 600}, expect_accelerators=1000)


def connect(holder: str) -> api_grpc.FabricStub:
    return api_grpc.FabricStub(dial(sys.argv[1], holder))


def refusal(call: Callable, *arguments: object, **options: object) -> str:
    try:
        call(*arguments, timeout=WAIT_TIMEOUT, **options)
    except grpc.RpcError as error:
        return f"{error.code().name} {reason_of(error)}: {error.details()}"
    return ""


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Limits(unittest.TestCase):
    def past(self, text: str, limit: str) -> None:
        self.assertRegex(text, f"^RESOURCE_EXHAUSTED ERROR_REASON_LIMIT_EXCEEDED: tenant .*{limit}")
        self.assertEqual(refusal(connect("calm").ListVpods, LIST), "")

    def test_message_size(self) -> None:
        get = connect("t0").GetVpod
        self.assertRegex(refusal(get, api.GetVpodRequest(name="x" * 1_000_000)), "^(NOT_F|INVALID)")
        self.past(refusal(get, api.GetVpodRequest(name="x" * 1_100_000)), "1048576 bytes")
        self.assertRegex(refusal(get, api.GetVpodRequest(name="x" * 30_000_000)), "^UNAVAILABLE")

    def test_compression(self) -> None:
        get, request = connect("t1").GetVpod, api.GetVpodRequest(name="x" * 30_000_000)
        self.assertRegex(refusal(get, request, compression=grpc.Compression.Gzip), "^UNAVAILABLE")

    def test_calls_in_progress(self) -> None:
        stub = connect("t2")
        calls = [stub.GetStatus.future(WAIT) for _ in range(64 + 3)]
        eventually(lambda: sum(call.done() for call in calls) >= 3)
        self.assertEqual(sum(call.done() for call in calls), 3)
        self.past(refusal(connect("t2").ListVpods, LIST), "64 calls in progress")
        for call in calls:
            call.cancel()
        eventually(lambda: not refusal(stub.ListVpods, LIST))

    def test_watches_leave_room_for_other_calls(self) -> None:
        channel = dial(sys.argv[1], "t3")
        watch = channel.unary_stream("/grpc.health.v1.Health/Watch")
        watches = [watch(b"") for _ in range(48)]
        for one in watches:
            next(one)
        stub = api_grpc.FabricStub(channel)
        self.past(refusal(stub.WaitVpod, api.WaitVpodRequest(name="a")), "48 watches and waits")
        self.assertEqual(refusal(stub.ListVpods, LIST), "")

    def test_connections(self) -> None:
        channels = [dial(sys.argv[1], "t4") for _ in range(64 + 1)]
        lists = [api_grpc.FabricStub(channel).ListVpods for channel in channels]
        self.assertEqual([refusal(call, LIST) for call in lists[:-1]], [""] * 64)
        self.past(refusal(lists[-1], LIST), "64 connections")
        channels[0].close()
        eventually(lambda: not refusal(lists[-1], LIST))

    def test_rate(self) -> None:
        stub = connect("t5")
        for count in range(100_000):
            if text := refusal(stub.ListVpods, LIST):
                break
        self.assertGreaterEqual(count, 1000)
        self.past(text, "100 calls a second")
        eventually(lambda: not refusal(stub.ListVpods, LIST))


unittest.main(argv=sys.argv[:1] + sys.argv[2:])
