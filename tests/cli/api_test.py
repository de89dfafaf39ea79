# SPDX-License-Identifier: Apache-2.0
"""What API users see and ualctl hides. Needs a fresh manager of helios-72 at $UALCTL_SERVER."""

import os
import unittest
from collections.abc import Callable

import grpc
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc as api_grpc

channel = grpc.insecure_channel(os.environ["UALCTL_SERVER"])
fabric = api_grpc.FabricStub(channel)


def string_field(number: int, text: str) -> bytes:
    """Encodes one short field. Debian's Python has no modules for gRPC's standard services."""
    return bytes([number << 3 | 2, len(text)]) + text.encode()


def reflect(request: bytes) -> bytes:
    method = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    return b"".join(method(iter([request]), timeout=60))


def wait(name: str, uid: str = "") -> api.WaitVpodResponse:
    return fabric.WaitVpod(api.WaitVpodRequest(name=name, uid=uid, max_wait=Duration(seconds=60)))


class Api(unittest.TestCase):
    def create(self, name: str, **fields: object) -> api.Vpod:
        vpod = fabric.CreateVpod(api.CreateVpodRequest(name=name, **fields)).vpod
        self.addCleanup(wait, name)
        self.addCleanup(fabric.DeleteVpod, api.DeleteVpodRequest(name=name))
        return vpod

    def refused(self, code: str, reason: str, call: Callable, request: Message) -> None:
        with self.subTest(request=request):
            with self.assertRaises(grpc.RpcError) as caught:
                call(request)
            error = caught.exception
            self.assertEqual(
                (error.code().name, dict(error.trailing_metadata()).get("ualink-error-reason")),
                (code, "ERROR_REASON_" + reason),
            )

    def test_health_service(self) -> None:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        serving = b"\x08\x01"
        self.assertEqual(check(b""), serving)
        self.assertEqual(check(string_field(1, "ualink.fabric.v1.Fabric")), serving)

    def test_reflection(self) -> None:
        list_services, file_containing_symbol = 7, 4
        self.assertIn(b"ualink.fabric.v1.Fabric", reflect(string_field(list_services, "*")))
        files = reflect(string_field(file_containing_symbol, "ualink.fabric.v1.Fabric"))
        for method in api.DESCRIPTOR.services_by_name["Fabric"].methods:
            self.assertIn(method.input_type.full_name.encode(), files)

    def test_error_reasons(self) -> None:
        once = api.ChangeOptions(request_id="once")
        self.create("taken", accelerators=[0], options=once)
        for code, reason, fields in [
            ("INVALID_ARGUMENT", "INVALID_REQUEST", dict(name="a")),
            ("INVALID_ARGUMENT", "INVALID_REQUEST", dict(name="a", size=1, accelerators=[1])),
            ("INVALID_ARGUMENT", "INVALID_NAME", dict(size=1)),
            ("INVALID_ARGUMENT", "INVALID_NAME", dict(name="a\0b", size=1)),
            ("INVALID_ARGUMENT", "INVALID_NAME", dict(name="a" * 100_000, size=1)),
            ("INVALID_ARGUMENT", "ID_OUT_OF_RANGE", dict(name="a", accelerators=[1024])),
            ("INVALID_ARGUMENT", "ID_OUT_OF_RANGE", dict(name="a", accelerators=[65537])),
            ("INVALID_ARGUMENT", "REQUEST_ID_REUSED", dict(name="a", size=1, options=once)),
            ("NOT_FOUND", "NOT_FOUND", dict(name="a", accelerators=[72])),
            ("ALREADY_EXISTS", "NAME_TAKEN", dict(name="taken", size=1)),
            ("FAILED_PRECONDITION", "ACCELERATOR_TAKEN", dict(name="a", accelerators=[0])),
            ("RESOURCE_EXHAUSTED", "NOT_ENOUGH_FREE", dict(name="a", size=72)),
        ]:
            self.refused(code, reason, fabric.CreateVpod, api.CreateVpodRequest(**fields))
        later = api.DeleteVpodRequest.FromString(b"\x12\x05taken\xf8\x07\x01")  # field 127
        self.refused("INVALID_ARGUMENT", "INVALID_REQUEST", fabric.DeleteVpod, later)
        huge = api.ApplyLayoutRequest(vpods=[{"name": f"v{i}", "nodes": ["x"] * 64} for i in range(65)])
        self.refused("INVALID_ARGUMENT", "INVALID_REQUEST", fabric.ApplyLayout, huge)
        stale = api.DeleteVpodRequest(name="taken", etag="stale")
        self.refused("ABORTED", "ETAG_MISMATCH", fabric.DeleteVpod, stale)
        self.refused("NOT_FOUND", "NOT_FOUND", fabric.GetVpod, api.GetVpodRequest(name="a"))
        for request in api.ListLinksRequest(page_token="\n?"), api.ListLinksRequest(state=99):
            self.refused("INVALID_ARGUMENT", "INVALID_REQUEST", fabric.ListLinks, request)

    def test_repeats_in_a_member_list_count_once(self) -> None:
        self.assertEqual(self.create("a", accelerators=[9, 2, 9]).accelerators, [2, 9])

    def test_page_sizes(self) -> None:
        self.assertEqual(len(fabric.ListLinks(api.ListLinksRequest()).links), 1000)
        whole = fabric.ListLinks(api.ListLinksRequest(page_size=2**32 - 1))
        self.assertEqual((len(whole.links), whole.next_page_token), (2592, ""))

    def test_small_pages_give_the_whole_list(self) -> None:
        for i in range(7):
            self.create(f"v{i}", size=1)
            wait(f"v{i}")
        for kind in "Accelerators", "Stations", "Links", "Switches", "Trays", "Nodes", "Vpods":
            with self.subTest(kind):
                call, request = getattr(fabric, f"List{kind}"), getattr(api, f"List{kind}Request")
                items, token = [], ""
                while token or not items:
                    page = call(request(page_size=5, page_token=token))
                    self.assertIn(len(getattr(page, kind.lower())), range(1, 6))
                    items += getattr(page, kind.lower())
                    token = page.next_page_token
                self.assertEqual(items, list(getattr(call(request(page_size=9999)), kind.lower())))

    def test_a_change_between_pages_repeats_nothing(self) -> None:
        self.create("b", size=1)
        self.create("c", size=1)
        token = fabric.ListVpods(api.ListVpodsRequest(page_size=1)).next_page_token
        self.create("a", size=1)
        rest = fabric.ListVpods(api.ListVpodsRequest(page_token=token))
        self.assertEqual([vpod.name for vpod in rest.vpods], ["c"])

    def test_wait_follows_the_uid(self) -> None:
        vpod = self.create("a", size=8)
        self.assertEqual(wait("a", vpod.uid).vpod.state, api.VPOD_STATE_READY)
        self.assertFalse(wait("a", "another").HasField("vpod"))
        self.assertFalse(wait("absent").HasField("vpod"))

    def test_waiters_delay_no_change(self) -> None:
        never = api.GetStatusRequest(expect_accelerators=73, max_wait=Duration(seconds=2**40))
        waiters = [fabric.GetStatus.future(never) for _ in range(50)]
        self.create("a", size=8)
        self.assertEqual(wait("a").vpod.state, api.VPOD_STATE_READY)
        self.assertEqual([waiter.cancel() for waiter in waiters], [True] * 50)


unittest.main()
