# SPDX-License-Identifier: Apache-2.0
"""Prints how a manager ends a tenant's or a node's calls: refusals.py ROLE ADDRESS TLS_DIRECTORY"""

import sys
from pathlib import Path

import grpc
from ualink.fabric.v1 import fabric_pb2

FABRIC = "/ualink.fabric.v1.Fabric/"
CALLS = {
    "tenant": {
        FABRIC + "CreateVpod": fabric_pb2.CreateVpodRequest(name="own", size=1).SerializeToString(),
        FABRIC + "GetStatus": b"",
        FABRIC + "ListVpods": b"",
        "/ualink.election.v1.Managers/ListManagers": b"",
    },
    "node": {
        "/ualink.node.v1.NodeService/Session": b"",
        "/ualink.telemetry.v1.NodeTelemetry/Session": b"",
    },
}


def main(role: str, address: str, directory: str) -> None:
    files = [Path(directory, name).read_bytes() for name in ("ca.crt", "tls.key", "tls.crt")]
    credentials = grpc.ssl_channel_credentials(*files)
    with grpc.secure_channel(address, credentials, [("grpc.enable_http_proxy", 0)]) as channel:
        for path, request in CALLS[role].items():
            stub = channel.unary_unary(path)
            call = stub.future(request, timeout=300, metadata=[("ualink-accept-stale", "1")])
            answer = call.details() if call.exception() else call.result()
            print(path, answer, *(f"{key}={value}" for key, value in call.trailing_metadata()))


main(*sys.argv[1:])
