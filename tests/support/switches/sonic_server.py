# SPDX-License-Identifier: Apache-2.0
"""The gNMI server of community SONiC, with its gaps. Documentation/hardware/sonic.md lists them."""

import copy
import json
import os
import secrets
import threading
import time

import grpc
from console import gnmi_handlers, handler
from gnmi import gnmi_pb2 as gnmi
from sonic import sonic_jwt_pb2 as jwt
from sonic_databases import Databases, Refusal, keys_changed, patched, why_invalid

Code = grpc.StatusCode
USER, PASSWORD = "admin", "right secret"
# The driver is told of a short life, so that it soon renews. A slow machine must not outlast it.
TOKEN_SECONDS_TOLD, TOKEN_SECONDS = 1, 60


def names(path) -> list:
    return [element.name for element in path.elem]


def notification(path, value) -> gnmi.Notification:
    value = {"json_ietf_val": json.dumps(value).encode()}
    return gnmi.Notification(update=[{"path": path, "val": value}])


class Service:
    """One run of the server. It forgets the election ID and its tokens when it ends."""

    def __init__(self, databases: Databases, options):
        self.databases, self.options = databases, options
        self.election_id = (0, 0)
        self.tokens = {}
        self.sets = self.writes = self.most_keys = 0
        self.checkpoint = None
        self.fails_half_way = False
        self.held, self.released = threading.Event(), threading.Event()
        self.released.set()

    def handlers(self) -> list:
        login = handler(grpc.unary_unary_rpc_method_handler, self.authenticate, jwt.Request)
        name = "gnoi.sonic_jwt.SonicJwtService"
        tokens = grpc.method_handlers_generic_handler(name, {"Authenticate": login})
        return [gnmi_handlers(self, gnmi), tokens]

    def admit(self, context):
        headers = dict(context.invocation_metadata())
        common_name = context.auth_context().get("x509_common_name")
        admitted = {
            "none": True,
            "password": (headers.get("username"), headers.get("password")) == (USER, PASSWORD),
            "jwt": self.tokens.get(headers.get("access_token"), 0) > time.monotonic(),
            "cert": common_name == [self.options.client.encode()],
        }
        if not admitted[self.options.user_auth]:
            # SONiC does not repeat the password; another server might.
            context.abort(Code.UNAUTHENTICATED, f"not with {headers.get('password')}")

    def authenticate(self, request, context):
        if self.options.user_auth != "jwt":
            context.abort(Code.UNIMPLEMENTED, "")
        if (request.username, request.password) != (USER, PASSWORD):
            context.abort(Code.PERMISSION_DENIED, f"not with {request.password}")
        token = secrets.token_hex()
        self.tokens[token] = time.monotonic() + TOKEN_SECONDS
        return jwt.Response(token={"access_token": token, "expires_in": TOKEN_SECONDS_TOLD})

    def capabilities(self, _, context):
        self.admit(context)
        models = ["openconfig-interfaces", "openconfig-lldp", "openconfig-system"]
        models += [] if self.options.hide_model else ["sonic-db"]
        return gnmi.CapabilityResponse(
            supported_models=[{"name": m} for m in models],
            supported_encodings=[gnmi.JSON, gnmi.JSON_IETF, gnmi.PROTO],
        )

    def read(self, path: list):
        """None for a table that seems absent; raises KeyError for what is not found."""
        database, _, name, *below = path
        tables = self.databases.tables[database]
        if database == "CONFIG_DB" and self.checkpoint:
            tables = self.checkpoint
        table = tables.get(name, {})
        if name == "COUNTERS" and below[:1] == [self.databases.objects["Ethernet0"]]:
            counter = "SAI_PORT_STAT_IF_IN_UCAST_PKTS"
            table[below[0]][counter] = str(int(table[below[0]][counter]) + 1)
        for step in below:
            table = table[step]
        if below:
            return table
        if not any(other.startswith(name) and entries for other, entries in tables.items()):
            raise KeyError(name)
        if database == "COUNTERS_DB" and "" in table:
            return table[""]
        # Only the first part of a name with a colon counts as the table's.
        prefix = name.partition(":")[2] + ":" if ":" in name else ""
        return {prefix + key: fields for key, fields in table.items() if key} or None

    def get(self, request, context):
        self.admit(context)
        if request.prefix.target == "OTHERS" and names(request.path[0]) == ["osversion", "build"]:
            version = {"build_version": f"SONiC.{self.options.release}.0", "error": ""}
            return gnmi.GetResponse(notification=[notification(request.path[0], version)])
        if request.prefix.origin != "sonic-db" or request.encoding != gnmi.JSON_IETF:
            context.abort(Code.NOT_FOUND, "no OpenConfig model has that here")
        with self.databases.lock:
            try:
                values = [(path, self.read(names(path))) for path in request.path]
            except KeyError as missing:
                context.abort(Code.NOT_FOUND, f"found no {missing}")
            found = [notification(path, value) for path, value in values if value is not None]
        return gnmi.GetResponse(notification=found)

    def subscribe(self, requests, context):
        self.admit(context)
        wanted = next(requests).subscribe
        if wanted.prefix.origin != "sonic-db":
            context.abort(Code.UNIMPLEMENTED, "no OpenConfig model has that here")
        if self.options.release < 202411:
            context.abort(Code.UNIMPLEMENTED, "it does not know this origin")
        (subscription,) = wanted.subscription
        before = None
        while context.is_active():
            with self.databases.lock:
                try:
                    table = copy.deepcopy(self.read(names(subscription.path)))
                except KeyError:
                    context.abort(Code.INVALID_ARGUMENT, "an empty table cannot be followed")
            news = {key: entry for key, entry in table.items() if (before or {}).get(key) != entry}
            if news:
                yield gnmi.SubscribeResponse(update=notification(subscription.path, news))
            if before is None:
                yield gnmi.SubscribeResponse(sync_response=True)
            before = table
            time.sleep(self.databases.lag)

    def set(self, request, context):
        self.sets += 1
        for extension in request.extension if self.options.arbitration else []:
            number = extension.master_arbitration.election_id
            if (number.high, number.low) < self.election_id:
                context.abort(Code.PERMISSION_DENIED, "another master has a higher election ID")
            self.election_id = (number.high, number.low)
        if request.prefix.origin != "sonic-db":
            context.abort(Code.UNIMPLEMENTED, "OpenConfig cannot be written")
        self.admit(context)
        operations = [(names(path), None) for path in request.delete]
        operations += [(names(u.path), json.loads(u.val.json_ietf_val)) for u in request.update]
        targets = {path[0] for path, _ in operations}
        writers = {"CONFIG_DB": self.write_config, "APPL_DB": self.write_application}
        try:
            if request.replace or len(targets) != 1 or not targets <= set(writers):
                raise Refusal("a Set must update or delete in one database that can be written")
            writers[targets.pop()]([(path[2:], value) for path, value in operations])
        except Refusal as refusal:
            context.abort(Code.UNKNOWN, str(refusal))
        return gnmi.SetResponse()

    def write_application(self, operations: list):
        if self.options.no_appl_db_writes:
            raise Refusal("the client has no role that may write APPL_DB")
        self.record({"database": "APPL_DB", "operations": operations})
        with self.databases.lock:
            for (name, key), fields in operations:
                table = self.databases.table("APPL_DB", name)
                if fields is not None:
                    table[key] = fields
                self.writes += fields is not None or table.pop(key, None) is not None

    def write_config(self, operations: list):
        with self.databases.lock:
            steps = [copy.deepcopy(self.databases.tables["CONFIG_DB"])]
        for path, value in operations:
            steps.append(patched(steps[-1], path, value))
        if not all(steps[-1].values()):
            raise Refusal("the patch would leave an empty table")
        problem = why_invalid(steps[-1])
        record = {"operations": operations, "result": steps[-1], "valid": not problem}
        keys = keys_changed(steps[0], steps[-1])
        self.most_keys = max(self.most_keys, keys)
        if keys:
            self.record({"database": "CONFIG_DB"} | record)
        if problem:
            raise Refusal(problem)

        # A Get is answered from before the patch, for as long as that takes. Nothing is undone.
        self.checkpoint = steps[0]
        self.held.set()
        self.released.wait()
        time.sleep(keys * self.options.seconds_per_key)
        fails = self.fails_half_way and len(operations) > 1
        with self.databases.lock:
            self.databases.tables["CONFIG_DB"] = steps[1 if fails else -1]
            self.checkpoint = None
            self.writes += 1
        if fails:
            self.fails_half_way = False
            raise Refusal("the updater failed")
        with self.databases.lock:
            self.databases.save()

    @staticmethod
    def record(entry: dict):
        if path := os.environ.get("SONIC_RECORD"):
            with open(path, "a") as file:
                file.write(json.dumps(entry) + "\n")
