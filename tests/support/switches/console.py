# SPDX-License-Identifier: Apache-2.0
"""What the stand-ins for switches share: a gRPC server on loopback, and commands on the input."""

import os
import pathlib
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import protos


def handler(kind, function, request):
    return kind(function, request.FromString, lambda reply: reply.SerializeToString())


def gnmi_handlers(service, gnmi):
    unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
    methods = {
        "Capabilities": handler(unary, service.capabilities, gnmi.CapabilityRequest),
        "Get": handler(unary, service.get, gnmi.GetRequest),
        "Set": handler(unary, service.set, gnmi.SetRequest),
        "Subscribe": handler(stream, service.subscribe, gnmi.SubscribeRequest),
    }
    return grpc.method_handlers_generic_handler("gnmi.gNMI", methods)


class Console:
    """Each line of the input names a method, and its answer is one line."""

    port = 0

    def serve(self, handlers, tls=None, asks_for_certificate=False, options=()):
        self.server = grpc.server(ThreadPoolExecutor(32), handlers, options=options)
        address = f"127.0.0.1:{self.port}"
        if tls:
            ca, certificate, key = (pathlib.Path(file).read_bytes() for file in tls)
            roots = ca if asks_for_certificate else None
            pair = [(key, certificate)]
            credentials = grpc.ssl_server_credentials(pair, roots, asks_for_certificate)
            self.port = self.server.add_secure_port(address, credentials)
        else:
            self.port = self.server.add_insecure_port(address)
        self.server.start()
        return self.port

    def stop(self):
        self.server.stop(0).wait()

    def run(self):
        """Prints the port, and takes commands until the input ends."""
        protos.generate("gnmi/gnmi.proto", "gnmi/gnmi_ext.proto", "sonic/sonic_jwt.proto")
        try:
            print(self.start(), flush=True)
            for line in sys.stdin:
                name, *words = line.split()
                answer = getattr(self, name)(*words)
                print("" if answer is None else answer, flush=True)
        except Exception:
            sys.excepthook(*sys.exc_info())
        protos.DIRECTORY.cleanup()
        # A call that is being held would keep its thread, and so the program, alive.
        os._exit(0)
