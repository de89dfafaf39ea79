# SPDX-License-Identifier: Apache-2.0
"""Usage: rude.py deaf ADDRESS HOLDER | silent ADDRESS

deaf: asks for much, reads nothing, and goes on making calls that are refused.
silent: opens 1,152 connections from nine loopback addresses, and sends nothing.
The latter prints "sent". Each keeps its connections until it is killed.
"""

import contextlib
import itertools
import resource
import signal
import socket
import ssl
import struct
import sys
import time

from ualink.fabric.v1 import fabric_pb2 as api

DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
host, port = sys.argv[2].split(":")


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def call(stream: int, method: str, request: bytes) -> bytes:
    fields = {":method": "POST", ":scheme": "https", ":path": f"/ualink.fabric.v1.Fabric/{method}"}
    fields |= {":authority": host, "te": "trailers", "content-type": "application/grpc"}
    block = "".join(f"\0{len(name):c}{name}{len(text):c}{text}" for name, text in fields.items())
    message = struct.pack(">BI", 0, len(request)) + request
    return frame(HEADERS, 4, stream, block.encode()) + frame(DATA, 1, stream, message)


def deaf(holder: str) -> None:
    context = ssl.create_default_context(cafile=f"{holder}/ca.crt")
    context.load_cert_chain(f"{holder}/tls.crt", f"{holder}/tls.key")
    window = struct.pack(">I", 1 << 30)
    start = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0, b"\0\4" + window)
    start += frame(WINDOW_UPDATE, 0, 0, window)
    page = api.ListLinksRequest(page_size=1000).SerializeToString()
    connections = []
    for _ in range(5):
        plain = socket.socket()
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        plain.connect((host, int(port)))
        connections.append(context.wrap_socket(plain, server_hostname=host))
        calls = b"".join(call(n, "ListLinks", page) for n in range(1, 41, 2))
        connections[-1].sendall(start + calls)
    for connection in connections:
        connection.recv(1)
        connection.sendall(frame(SETTINGS, 1, 0, b""))
    for first in itertools.count(41, 100):
        calls = b"".join(call(n, "Backup", b"") for n in range(first, first + 100, 2))
        for connection in connections:
            with contextlib.suppress(OSError):
                connection.sendall(calls)
        time.sleep(0.3)


def silent() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    sources = [(f"127.0.0.{last}", 0) for last in range(2, 11) for _ in range(128)]
    with contextlib.ExitStack() as held:
        for source in sources:
            held.enter_context(socket.create_connection((host, int(port)), source_address=source))
        print("sent", flush=True)
        signal.pause()


if sys.argv[1] == "deaf":
    deaf(sys.argv[3])
else:
    silent()
