# SPDX-License-Identifier: Apache-2.0
"""Usage: clients.py SEED ADDRESS...

Four clients fight over the accelerators, while one watches and one lists. Each number on standard
input allows so many more changes, and each that is acknowledged prints a line. After the line
"end", the history is checked. The directory "admin" has the certificate.
"""

import itertools
import os
import random
import sys
import threading
import time
import traceback
from pathlib import Path

import grpc
import history
from ualink.fabric.v1 import fabric_pb2 as api
from ualink.fabric.v1 import fabric_pb2_grpc

ACCELERATORS = range(8)
WAIT_TIMEOUT = 240
ELSEWHERE = ("UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED")


def reason_of(error):
    return dict(error.trailing_metadata() or ()).get("ualink-error-reason", "")


class Managers:
    """Tries each in turn. It asks none who leads, so deposed leaders get their share of calls."""

    def __init__(self):
        files = (Path("admin", name).read_bytes() for name in ("ca.crt", "tls.key", "tls.crt"))
        self.credentials = grpc.ssl_channel_credentials(*files)
        self.addresses = itertools.cycle(sys.argv[2:])
        self.move_on()

    def move_on(self):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        channel = grpc.secure_channel(next(self.addresses), self.credentials, options)
        self.stub = fabric_pb2_grpc.FabricStub(channel)

    def call(self, request):
        method = type(request).__name__.removesuffix("Request")
        start = time.monotonic()
        while (waited := time.monotonic() - start) < WAIT_TIMEOUT:
            try:
                return getattr(self.stub, method)(request, timeout=1 + waited / 10)
            except grpc.RpcError as error:
                if error.code().name not in ELSEWHERE:
                    raise
                record.resent += 1
                self.move_on()
                time.sleep(0.1)
        raise TimeoutError(f"no manager takes {request}")


def choose(chance, name, own, managers):
    """A change that does something if it succeeds, and something else if it is made twice."""
    kind = chance.choice(["create", "add", "add", "remove", "move", "delete", "count"])
    filled = [vpod for vpod in own if own[vpod]]
    if kind == "count":
        counter = managers.call(api.GetVpodRequest(name="counter"))
        labels = {"n": str(int(counter.labels["n"]) + 1)}
        return api.UpdateVpodRequest(name="counter", labels=labels, options={"etags": [counter.etag]})
    if not own or (kind == "create" and len(own) < 3):
        return api.CreateVpodRequest(name=name, accelerators=[chance.choice(ACCELERATORS)])
    # Members leave by force, since their node may not have reached a new leader yet.
    if kind == "delete":
        return api.DeleteVpodRequest(name=chance.choice(list(own)), force=True)
    if kind == "add" or not filled:
        return api.AddMembersRequest(name=chance.choice(list(own)), size=1)
    source, target = chance.choice(filled), chance.choice(list(own))
    leavers = [chance.choice(own[source])]
    if kind == "move" and source != target:
        return api.MoveMembersRequest(source=source, target=target, accelerators=leavers,
                                      force=True)
    return api.RemoveMembersRequest(name=source, accelerators=leavers, force=True)


def change(client):
    chance, managers, own = random.Random(f"{sys.argv[1]}/{client}"), Managers(), {}
    names = (f"c{client}-{number}" for number in itertools.count())
    while allowance.acquire() and not done.is_set():
        for name in names:
            request = choose(chance, name, own, managers)
            request.options.request_id = name
            try:
                response = managers.call(request)
                break
            except grpc.RpcError as error:
                assert reason_of(error) in history.FAIR_REFUSALS, f"{name}: {error}"
                record.refused[name] = request
        record.acknowledged[name] = (request, response)
        if isinstance(request, api.DeleteVpodRequest):
            del own[request.name]
        elif not isinstance(request, api.UpdateVpodRequest):
            for vpod in history.vpods_in(response):
                own[vpod.name] = list(vpod.accelerators)
                # Whichever manager answers a read has heard of the change.
                assert managers.call(api.GetVpodRequest(name=vpod.name)).etag == vpod.etag, name
        os.write(1, f"{name}\n".encode())


def watch():
    managers, place = Managers(), api.WatchRequest(since=0)
    while True:
        try:
            for response in managers.stub.Watch(place, timeout=2):
                record.watched += response.events
                place = api.WatchRequest(since=response.revision, epoch=response.epoch)
                if watched_enough.wait(0):
                    return
        except grpc.RpcError as error:
            assert error.code().name in ELSEWHERE, error
            managers.move_on()
            time.sleep(0.1)


def sample():
    managers = Managers()
    while not done.wait(0.05):
        record.listings.append(managers.call(api.ListVpodsRequest()).vpods)


def start(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def end_at_once(failure):
    traceback.print_exception(failure.exc_value)
    os._exit(1)


threading.excepthook = end_at_once
record, allowance = history.Record(), threading.Semaphore(0)
done, watched_enough = threading.Event(), threading.Event()
main = Managers()
counter = api.CreateVpodRequest(name="counter", size=1, labels={"n": "0"})
counter.options.request_id = "counter"
record.acknowledged["counter"] = (counter, main.call(counter))
clients = [start(change, client) for client in range(4)]
watcher, sampler = start(watch), start(sample)
for line in iter(sys.stdin.readline, "end\n"):
    allowance.release(int(line))
done.set()
allowance.release(len(clients))
for thread in (*clients, sampler):
    thread.join()

events = main.call(api.ListEventsRequest(page_size=10_000)).events
deadline = time.monotonic() + WAIT_TIMEOUT
while len(record.watched) < len(events) and time.monotonic() < deadline:
    time.sleep(0.1)
watched_enough.set()
watcher.join()
print(history.check(record, events, main.call), flush=True)
