# SPDX-License-Identifier: Apache-2.0
"""Usage: matrix.py PAGE LISTENER=ADDRESS...

Calls every RPC that reflection lists, as every kind of caller, and compares with the page's table.
The current directory has the certificates of issue_callers.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
from dial import OPTIONS, dial, reason_of
from google.protobuf.descriptor_pb2 import FileDescriptorProto

ROLES = {role: role for role in ("admin", "viewer", "tenant", "node", "manager")}
ROLES["switch-client"] = "switch"
UNWELCOME = ("plain text", "no certificate", "expired", "revoked", "foreign", "roleless", "switch")
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
WAIT_TIMEOUT = 120


def fields(message: bytes, wanted: int) -> Iterator[bytes]:
    """A field's values. Debian's Python lacks reflection's messages, which hold only strings."""
    at = 0
    while at < len(message):
        number, size, shift = message[at] >> 3, 0, 0
        while True:
            at += 1
            size |= (message[at] & 127) << shift
            shift += 7
            if message[at] < 128:
                break
        if number == wanted:
            yield message[at + 1 : at + 1 + size]
        at += 1 + size


def list_rpcs(channel: grpc.Channel) -> Iterator[str]:
    reflect = channel.stream_stream(REFLECTION)

    def ask(question: int, text: bytes, answer: int) -> Iterator[bytes]:
        request = bytes([question << 3 | 2, len(text)]) + text
        (response,) = reflect(iter([request]), timeout=WAIT_TIMEOUT)
        return fields(next(fields(response, answer)), 1)

    for entry in list(ask(7, b"*", 6)):
        name = next(fields(entry, 1))
        # gRPC lists its health service, but has no descriptor of it.
        if name == b"grpc.health.v1.Health":
            yield from (f"/{name.decode()}/{method}" for method in ("Check", "Watch"))
            continue
        file = FileDescriptorProto.FromString(next(ask(4, name, 4)))
        for service in file.service:
            if f"{file.package}.{service.name}" == name.decode():
                yield from (f"/{name.decode()}/{method.name}" for method in service.method)


def read_table(page: str, listener: str) -> dict[str, list[str]]:
    rows = re.findall(rf"^\| {listener} \| `(\w+)` \| (.*) \| (.*) \|$", page, re.MULTILINE)
    return {
        f"{service}/{method}": roles.split(", ")
        for service, methods, roles in rows
        for method in re.findall(r"\w+", methods)
    }


def connect(address: str, caller: str) -> grpc.Channel:
    if caller == "plain text":
        return grpc.insecure_channel(address, OPTIONS)
    if caller == "no certificate":
        trust = grpc.ssl_channel_credentials(Path("admin/ca.crt").read_bytes())
        return grpc.secure_channel(address, trust, OPTIONS)
    return dial(address, caller)


def outcome(channel: grpc.Channel, path: str) -> str:
    """On the wire, any kind of RPC is a stream each way."""
    call = channel.stream_stream(path)(iter([b""]), timeout=WAIT_TIMEOUT)
    try:
        next(call, None)
        call.cancel()
        return "allowed"
    except grpc.RpcError:
        code = call.code().name
    if code == "PERMISSION_DENIED" and reason_of(call) == "ERROR_REASON_NOT_ALLOWED":
        return "denied"
    if code == "CANCELLED" and path.startswith("/grpc."):
        return "denied"
    if code == "UNAVAILABLE":
        return "kept out"
    # What a handler says of an empty request.
    answers = ("INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "UNIMPLEMENTED")
    return "allowed" if code in answers else f"{code}: {call.details()}"


def check(page: str, listener: str, address: str) -> Iterator[str]:
    table = read_table(page, listener)
    with dial(address, "node" if listener == "Nodes" else "admin") as channel:
        paths = {path.rsplit(".", 1)[1]: path for path in list_rpcs(channel)}
    if paths.keys() != table.keys():
        yield f"{listener}: only served, or only in the table: {paths.keys() ^ table.keys()}"
    for caller in (*UNWELCOME, *ROLES):
        with connect(address, caller) as channel:
            for rpc, path in paths.items():
                wanted = "allowed" if ROLES.get(caller) in table.get(rpc, ()) else "denied"
                wanted = "kept out" if caller in UNWELCOME else wanted
                if (got := outcome(channel, path)) != wanted:
                    yield f"{listener}: {rpc} as {caller}: wanted {wanted}, got {got}"
    print(f"{listener}: {len(paths)} RPCs, {len(UNWELCOME) + len(ROLES)} callers")


text = Path(sys.argv[1]).read_text()
problems = [problem for pair in sys.argv[2:] for problem in check(text, *pair.split("="))]
sys.exit("\n".join(problems) or 0)
