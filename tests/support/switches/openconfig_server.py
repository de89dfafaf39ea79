# SPDX-License-Identifier: Apache-2.0
"""A gNMI server that follows the specification, version 0.10.0, for a switch with deviations."""

import itertools
import json
import time

import grpc
from console import gnmi_handlers
from gnmi import gnmi_pb2 as gnmi
from makers import LIST_KEYS, PORT, is_under
from openconfig_switch import Invalid

Code = grpc.StatusCode


def locate(prefix, path):
    """The path without its keys, and the keys in order. One that is left out is "*"."""
    names, keys = [], []
    for element in [*prefix.elem, *path.elem]:
        names.append(element.name.rpartition(":")[2])
        keys += [element.key.get(key, "*") for key in LIST_KEYS.get("/".join(names), [])]
    return "/".join(names), tuple(keys)


def to_path(path: str, keys: tuple) -> gnmi.Path:
    names, left = path.split("/"), iter(keys)
    lists = [LIST_KEYS.get("/".join(names[: n + 1]), []) for n in range(len(names))]
    elements = [{"name": n, "key": {k: next(left) for k in ks}} for n, ks in zip(names, lists)]
    return gnmi.Path(elem=elements)


def matches(at, pattern) -> bool:
    return is_under(at[0], pattern[0]) and all(p in ("*", k) for p, k in zip(pattern[1], at[1]))


def flatten(path: str, keys: tuple, value):
    """The leaves in a JSON value, less the lists' keys."""
    if path in LIST_KEYS and isinstance(value, list):
        for entry in value:
            own = {name.rpartition(":")[2]: member for name, member in entry.items()}
            yield from flatten(path, keys + tuple(str(own[k]) for k in LIST_KEYS[path]), entry)
    elif isinstance(value, dict):
        for name, member in value.items():
            name = name.rpartition(":")[2]
            if name not in LIST_KEYS.get(path, []):
                yield from flatten(f"{path}/{name}", keys, member)
    else:
        yield (path, keys), value


def encode(value, encoding) -> dict:
    if encoding == gnmi.JSON_IETF:
        # RFC 7951 has decimals and 64-bit numbers as strings.
        wide = isinstance(value, float) or (type(value) is int and value >= 1 << 32)
        return {"json_ietf_val": json.dumps(str(value) if wide else value).encode()}
    if isinstance(value, list):
        return {"leaflist_val": {"element": [encode(item, encoding) for item in value]}}
    kinds = {bool: "bool_val", int: "uint_val", float: "double_val", str: "string_val"}
    return {kinds[type(value)]: value}


def responses(values: dict, encoding, gone=()):
    """One for each container, so that no client can count on seeing a transaction whole."""

    def container(at):
        return at[0].rpartition("/")[0], at[1]

    for _, group in itertools.groupby(sorted([*values, *gone], key=container), container):
        group = list(group)
        updates = [
            {"path": to_path(*at), "val": encode(values[at], encoding)}
            for at in group
            if at in values
        ]
        deletes = [to_path(*at) for at in group if at not in values]
        yield gnmi.SubscribeResponse(update={"update": updates, "delete": deletes})


class Service:
    """One run of the server. It forgets the election ID when it ends."""

    def __init__(self, switch, options):
        self.switch, self.options = switch, options
        self.election_id = (0, 0)
        self.sets = self.writes = self.subscriptions = 0
        self.fails_half_way = False

    def handlers(self) -> list:
        return [gnmi_handlers(self, gnmi)]

    def capabilities(self, _, context):
        if self.options.no_capabilities:
            context.abort(Code.UNIMPLEMENTED, "no Capabilities here")
        models = ["interfaces", "lldp", "network-instance", "platform", "system", "vlan"]
        return gnmi.CapabilityResponse(
            supported_models=[{"name": f"openconfig-{model}"} for model in models],
            supported_encodings=[gnmi.JSON_IETF, gnmi.PROTO],
            gNMI_version="0.10.0",
        )

    def get(self, _, context):
        context.abort(Code.UNIMPLEMENTED, "no Get here")

    def has(self, path: str, context, code) -> bool:
        known = any(is_under(leaf, path) for leaf in self.switch.leaves)
        if not known and not self.options.ignoring:
            context.abort(code, f"/{path} is not supported")
        return known

    def check(self, wanted, context):
        if wanted.encoding != gnmi.Encoding.Value(self.options.streams):
            context.abort(Code.UNIMPLEMENTED, "it cannot stream in this encoding")
        for subscription in wanted.subscription:
            self.has(locate(wanted.prefix, subscription.path)[0], context, Code.UNIMPLEMENTED)
            if wanted.mode != wanted.STREAM:
                continue
            if subscription.mode != gnmi.SAMPLE and self.options.only_sample:
                context.abort(Code.UNIMPLEMENTED, "it can only sample")
            if 0 < subscription.sample_interval < self.options.least_interval * 1e9:
                context.abort(Code.INVALID_ARGUMENT, "it cannot sample that often")

    def subscribe(self, requests, context):
        self.subscriptions += 1
        wanted = next(requests).subscribe
        self.check(wanted, context)
        patterns = [locate(wanted.prefix, s.path) for s in wanted.subscription]

        def read():
            values = self.switch.view().items()
            return {at: v for at, v in values if any(matches(at, p) for p in patterns)}

        packets = f"{PORT}/state/counters/in-pkts", (self.switch.ports[0],)
        self.switch.state[packets] += any(matches(packets, pattern) for pattern in patterns)
        version, before = self.switch.version, read()
        yield from responses(before, wanted.encoding)
        yield gnmi.SubscribeResponse(sync_response=True)
        while wanted.mode == wanted.STREAM and context.is_active():
            if self.options.only_sample:
                # Deletes are optional in this mode, and it sends none.
                interval = wanted.subscription[0].sample_interval / 1e9
                time.sleep(max(interval, self.options.least_interval))
                yield from responses(read() if context.is_active() else {}, wanted.encoding)
                continue
            with self.switch.changed:
                self.switch.changed.wait_for(lambda: self.switch.version != version, 1)
                if self.switch.version == version:
                    continue
                version, now = self.switch.version, read()
            news = {at: value for at, value in now.items() if before.get(at) != value}
            yield from responses(news, wanted.encoding, gone=before.keys() - now.keys())
            before = now

    def set(self, request, context):
        self.sets += 1
        for extension in request.extension if self.options.arbitration else []:
            number = extension.master_arbitration.election_id
            if (number.high, number.low) < self.election_id:
                context.abort(Code.PERMISSION_DENIED, "another master has a higher election ID")
            self.election_id = (number.high, number.low)
        operations = [(path, True, None) for path in request.delete]
        operations += [(u.path, True, u.val) for u in request.replace]
        operations += [(u.path, False, u.val) for u in request.update]
        fails = self.fails_half_way and len(operations) > 1
        with self.switch.changed:
            config = dict(self.switch.config)
            for path, clears, value in operations[: 1 if fails else None]:
                top = locate(request.prefix, path)
                config = {at: v for at, v in config.items() if not (clears and matches(at, top))}
                if value is not None:
                    config |= self.parse(top, value, context)
            self.writes += config != self.switch.config
            try:
                self.switch.commit(config)
            except Invalid as problem:
                context.abort(Code.INVALID_ARGUMENT, str(problem))
        if fails:
            self.fails_half_way = False
            context.abort(Code.INTERNAL, "it could not roll back")
        return gnmi.SetResponse()

    def parse(self, top, value, context) -> dict:
        if not value.json_ietf_val:
            context.abort(Code.UNIMPLEMENTED, "a Set takes only JSON_IETF")
        leaves = flatten(*top, json.loads(value.json_ietf_val))
        return {at: v for at, v in leaves if self.has(at[0], context, Code.NOT_FOUND)}
