# SPDX-License-Identifier: Apache-2.0
"""Kubernetes's own API server, scheduler and controller manager, and a client of them.

All files go into the current directory.
"""

import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
RESOURCE = "/apis/resource.k8s.io/v1"
WAIT_TIMEOUT = int(os.environ.get("WAIT_TIMEOUT", 120))


def eventually(condition, what=None, pause=WAIT_TIMEOUT / 1000):
    """Gives the first true value of condition()."""
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never true: {what or condition}"
        time.sleep(pause)
    return value


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return "127.0.0.1:%d" % listener.getsockname()[1]


class Daemon:
    """A process that logs to NAME.log, and ends with this one."""

    all = []

    def __init__(self, name, *command, **options):
        self.name, self.command, self.options = name, list(map(str, command)), options
        Daemon.all.append(self)
        self.start()

    def start(self):
        with open(f"{self.name}.log", "a") as log:
            options = {"stdout": log, "stderr": log, **self.options}
            command = ["setpriv", "--pdeathsig", "KILL", *self.command]
            self.process = subprocess.Popen(command, **options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    @classmethod
    def print_logs(cls, count):
        for daemon in cls.all:
            for line in Path(f"{daemon.name}.log").read_text(errors="replace").splitlines()[-count:]:
                print(f"{daemon.name}: {line[:400]}", file=sys.stderr)

    @classmethod
    def kill_all(cls):
        while cls.all:
            daemon = cls.all.pop()
            daemon.kill()
            for pipe in filter(None, (daemon.process.stdin, daemon.process.stdout)):
                pipe.close()


class ApiError(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")
        self.code = code


class Api:
    def __init__(self, address, token):
        self.address, self.token = address, token
        self.tls = ssl.create_default_context(cafile="api.crt")
        self.idle = []

    def send(self, connection, method, path, body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        connection.request(method, path, body and json.dumps(body), headers)
        return connection.getresponse()

    def call(self, method, path, body=None):
        """Waits for an API server that is away, or has yet to fill its caches."""
        deadline = time.monotonic() + WAIT_TIMEOUT
        while True:
            try:
                connection = self.idle.pop()
            except IndexError:
                connection = http.client.HTTPSConnection(self.address, context=self.tls)
            try:
                response = self.send(connection, method, path, body)
                text = response.read().decode()
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                failure = error
            else:
                self.idle.append(connection)
                if response.status < 300:
                    return json.loads(text) if text.startswith("{") else text
                failure = ApiError(response.status, text)
                # Until its caches are full, an admission plugin answers 403 with these words.
                if response.status < 429 and "not yet ready to handle request" not in text:
                    raise failure
            if time.monotonic() > deadline:
                raise failure
            time.sleep(WAIT_TIMEOUT / 500)

    def get(self, path):
        return self.call("GET", path)

    def list(self, path):
        return self.get(path)["items"]

    def create(self, path, name, **fields):
        fields["metadata"] = {"name": name, **fields.get("metadata", {})}
        return self.call("POST", path, fields)

    def follow(self, path, each):
        """Calls each(object) for every object and every change, on a thread, for good."""

        def watch():
            while not self.closed:
                connection = http.client.HTTPSConnection(self.address, context=self.tls)
                try:
                    # Without a version, a server that has just started may never answer.
                    for line in self.send(connection, "GET", path + "?watch=true&resourceVersion=0"):
                        if (event := json.loads(line)).get("type") in ("ADDED", "MODIFIED", "DELETED"):
                            each(event["object"])
                except (OSError, ValueError, http.client.HTTPException):
                    pass
                connection.close()
                time.sleep(0.2)

        self.closed = False
        threading.Thread(target=watch, daemon=True).start()


def accelerator_claim(count):
    """The spec of a claim for so many, or for "All" of a node's."""
    amount = {"allocationMode": "All"} if count == "All" else {"count": count}
    request = {"name": "accelerators", "exactly": {"deviceClassName": "accelerator.ualink.org", **amount}}
    return {"devices": {"requests": [request]}}


class ControlPlane:
    """With `throttled`, the clients keep Kubernetes's default limits on their rate of calls."""

    def __init__(self, controllers=(), gates="", throttled=False, address=None, services="198.19.0.0/24"):
        address = address or free_address()
        host, port = address.split(":")
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=api", "-addext", f"subjectAltName=IP:{host}",
            "-keyout", "api.key", "-out", "api.crt")
        token = secrets.token_hex()
        Path("tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        self.url = f"https://{address}"
        self.kubeconfig = Path("kubeconfig").resolve()
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": "api.crt"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }))

        self.etcd_address = free_address()
        etcd = "http://" + self.etcd_address
        Daemon("etcd", "etcd", "--data-dir=etcd", "--listen-client-urls", etcd,
               "--advertise-client-urls", etcd, "--listen-peer-urls=http://" + free_address())
        gates = [f"--feature-gates={gates}"] if gates else []
        self.api_server = Daemon(
            "kube-apiserver", "kube-apiserver", *gates, "--etcd-servers", etcd,
            "--bind-address", host, "--secure-port", port,
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            "--tls-cert-file=api.crt", "--tls-private-key-file=api.key", "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC", "--service-account-issuer", self.url,
            "--service-account-key-file=api.crt", "--service-account-signing-key-file=api.key",
            "--service-cluster-ip-range", services, "--enable-priority-and-fairness=false",
            # No controller runs that would lift the taint.
            "--disable-admission-plugins=TaintNodesByCondition")
        self.api = Api(address, token)
        self.api.get("/readyz")

        client = [*gates, "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]
        if not throttled:
            client += ["--kube-api-qps=1000", "--kube-api-burst=1000"]
        controllers = ["resourceclaim", "job", "serviceaccount", *controllers]
        Daemon("kube-scheduler", "kube-scheduler", *client)
        Daemon("kube-controller-manager", "kube-controller-manager", *client, "--root-ca-file=api.crt",
               "--flex-volume-plugin-dir=flex",
               "--controllers=" + ",".join(f"{name}-controller" for name in controllers))

    def tool(self, program, *arguments):
        """kubectl or helm."""
        return run(program, *arguments,
                   env={"PATH": os.environ["PATH"], "HOME": os.getcwd(), "KUBECONFIG": self.kubeconfig})

    def add_namespace(self, name):
        self.api.create("/api/v1/namespaces", name)
        eventually(lambda: self.api.list(f"/api/v1/namespaces/{name}/serviceaccounts"))

    def install_chart(self, values, *options, chart=TOP / "integrations/kubernetes/chart"):
        Path("values.json").write_text(json.dumps(values))
        self.tool("helm", "install", "ualink", chart, "--namespace=ualink", "--values=values.json", *options)

    def submit(self, name, pods, each, namespace="default", pod_spec=None, vpod=True, **parameters):
        """A Job of `pods` pods with `each` accelerators. The parameters are those of its vPod."""
        base = f"/namespaces/{namespace}"
        self.api.create(f"{RESOURCE}{base}/resourceclaimtemplates", name, spec={"spec": accelerator_claim(each)})
        claims = [{"name": "accelerators", "resourceClaimTemplateName": name}]
        if vpod:
            self.api.create(f"{RESOURCE}{base}/resourceclaims", name, spec={"devices": {
                "requests": [{"name": "vpod", "exactly": {"deviceClassName": "vpod.ualink.org"}}],
                "config": [{"opaque": {"driver": "ualink.org", "parameters": parameters}}]}})
            claims.insert(0, {"name": "vpod", "resourceClaimName": name})
        container = {"name": "main", "image": "none", "resources": {"claims": [{"name": "accelerators"}]}}
        spec = {"restartPolicy": "Never", "resourceClaims": claims, "containers": [container], **(pod_spec or {})}
        ignore = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
        self.api.create(f"/apis/batch/v1{base}/jobs", name, spec={
            "completions": pods, "parallelism": pods, "podFailurePolicy": {"rules": [ignore]},
            "template": {"spec": spec}})

    def offers(self):
        """Each node's devices, as their attributes."""
        return {
            item["spec"]["nodeName"]: [
                {name: next(iter(value.values())) for name, value in device["attributes"].items()}
                for device in item["spec"].get("devices") or []]
            for item in self.api.list(f"{RESOURCE}/resourceslices")}

    def events(self, claim, namespace="default"):
        """What the controller has said of a claim."""
        query = f"fieldSelector=involvedObject.kind=ResourceClaim,involvedObject.name={claim}"
        events = self.api.list(f"/api/v1/namespaces/{namespace}/events?{query}")
        return "\n".join(f"{event['reason']}: {event['message']}" for event in events)
