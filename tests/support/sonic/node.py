# SPDX-License-Identifier: Apache-2.0
"""Usage: node.py ADDRESS

The agent of node0, whose accelerator N has one port, aNp0, that hears swpN+1 of the stand-in.
"""

import importlib
import queue
import sys
import time

import grpc
import protos

protos.generate("ualink/node/v1/node.proto")
pb = importlib.import_module("ualink.node.v1.node_pb2")

accelerators = {}
for n in range(4):
    heard = {"chassis_id": "aa:bb", "port_id": f"swp{n + 1}", "system_name": "tray1-sw0"}
    port = {"name": f"a{n}p0", "carrier": True, "mtu": 9000, "neighbor": heard}
    accelerators[f"guid{n}"] = pb.Accelerator(guid=f"guid{n}", index=n, ports=[port])


def run_session(channel):
    hello = {"name": "node0", "domain": "test", "profile": "ualoe", "chassis_id": "cc:dd"}
    hello["capabilities"] = ["lldp", "live-members", "live-paths", "live-drains"]
    outbox = queue.Queue()
    outbox.put(pb.NodeMessage(hello=hello | {"accelerators": accelerators.values()}))
    session = channel.stream_stream(
        "/ualink.node.v1.NodeService/Session",
        pb.NodeMessage.SerializeToString,
        pb.ManagerMessage.FromString,
    )
    for message in session(iter(outbox.get, None)):
        if message.HasField("configure"):
            accelerator = accelerators[message.configure.guid]
            accelerator.config.CopyFrom(message.configure.config)
            outbox.put(pb.NodeMessage(update={"accelerators": [accelerator]}))


protos.DIRECTORY.cleanup()
while True:
    try:
        with grpc.insecure_channel(sys.argv[1]) as channel:
            run_session(channel)
    except grpc.RpcError:
        time.sleep(0.1)
