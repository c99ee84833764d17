"""A real Kubernetes control plane on loopback, with a token and a context for each user."""

import json
import os
import secrets
import subprocess

from support.deployment import free_ports, run, tool, wait_until
from support.programs import ROOT

OVERLAY = ROOT / "deploy/kubernetes/overlay.py"


class Cluster:
    def __init__(self, folder, users):
        self.folder = folder
        self.tokens = {user: secrets.token_hex(16) for user in ["admin", *users]}
        self.env = {
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
            "PATH": os.path.dirname(tool("kubectl")),
        }

    def start(self, undo, api_flags=""):
        client_port, peer_port, self.port = free_ports(3)
        etcd, peer = (f"http://127.0.0.1:{number}" for number in (client_port, peer_port))
        run(tool("openssl"), "genrsa", "-out", self.folder / "accounts.key", "2048")
        groups = {"admin": ",system:masters"}
        lines = [
            f"{token},{user},{user}{groups.get(user, '')}\n" for user, token in self.tokens.items()
        ]
        (self.folder / "tokens.csv").write_text("".join(lines))
        servers = {
            "etcd": f"--data-dir=etcd --listen-client-urls={etcd} --advertise-client-urls={etcd}"
            f" --listen-peer-urls={peer}",
            "kube-apiserver": f"--etcd-servers={etcd} --bind-address=127.0.0.1"
            f" --secure-port={self.port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs"
            " --token-auth-file=tokens.csv --authorization-mode=RBAC"
            " --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=livefire-test"
            " --service-account-key-file=accounts.key"
            f" --service-account-signing-key-file=accounts.key {api_flags}",
        }
        for name, flags in servers.items():
            self.start_server(undo, name, flags)
        self.write_kubeconfig()
        wait_until(
            lambda: not self.kubectl("get", "--raw=/readyz", exits=None).returncode,
            "the API is ready",
            240,
        )

    def start_server(self, undo, name, flags):
        log = undo.enter_context((self.folder / f"{name}.log").open("w"))
        command = [tool(name), *flags.split()]
        server = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        undo.enter_context(server)
        undo.callback(server.kill)

    def write_kubeconfig(self):
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": "certs/apiserver.crt",
        }
        config = {
            "current-context": "admin",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [
                {"name": user, "user": {"token": token}} for user, token in self.tokens.items()
            ],
            "contexts": [
                {"name": user, "context": {"cluster": "lab", "user": user}} for user in self.tokens
            ],
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))

    def kubectl(self, *arguments, user="admin", **options):
        return run("kubectl", f"--context={user}", *arguments, env=self.env, **options)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json").stdout)

    def create(self, resource, **options):
        return self.kubectl("create", "-f", "-", stdin=json.dumps(resource), **options)

    def apply(self, overlay):
        self.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", overlay)

    def write_overlay(self, user, *options):
        run(OVERLAY, user, *options, cwd=self.folder)
        return self.folder / f"livefire-{user}"
