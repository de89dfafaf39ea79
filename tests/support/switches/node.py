# SPDX-License-Identifier: Apache-2.0
"""Usage: node.py ADDRESS PORT_NAME ACCELERATORS LINKS

The agent of node0. Its accelerator N has the ports aNp0 and up. They hear the stand-in's ports in
order, whose names are PORT_NAME with a number from 1.
"""

import importlib
import queue
import sys
import time

import grpc
import protos

protos.generate("ualink/node/v1/node.proto")
pb = importlib.import_module("ualink.node.v1.node_pb2")

address, port_name, count, links = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
accelerators = {f"guid{n}": pb.Accelerator(guid=f"guid{n}", index=n) for n in range(count)}
for n, accelerator in enumerate(accelerators.values()):
    for link in range(links):
        far_port = port_name.format(n * links + link + 1)
        heard = {"chassis_id": "aa:bb", "port_id": far_port, "system_name": "tray1-sw0"}
        name = f"a{n}p{link}"
        accelerator.ports.add(index=link, name=name, carrier=True, mtu=9000, neighbor=heard)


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
        with grpc.insecure_channel(address) as channel:
            run_session(channel)
    except grpc.RpcError:
        time.sleep(0.1)
