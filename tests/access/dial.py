# SPDX-License-Identifier: Apache-2.0
"""Channels for the tests. A holder is a directory of ualctl pki issue."""

from pathlib import Path

import grpc

OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def dial(address: str, holder: str) -> grpc.Channel:
    files = (Path(holder, name).read_bytes() for name in ("ca.crt", "tls.key", "tls.crt"))
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*files), OPTIONS)


def reason_of(call: grpc.Call) -> str:
    return dict(call.trailing_metadata() or ()).get("ualink-error-reason", "")
