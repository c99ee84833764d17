"""The manifests before a real kube-apiserver on loopback. With no node, no pod ever starts."""

import json
import os
import re
import secrets
import shutil
import subprocess
import tomllib
from contextlib import ExitStack

import pytest

from support.deployment import free_ports, run, tool, wait_until
from support.programs import ROOT

USERS = ["hunter01", "hunter02"]
OWN, OTHER = (f"livefire-{user}" for user in USERS)


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.tokens = {user: secrets.token_hex(16) for user in ["admin", *USERS]}
        self.env = {
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
            "PATH": os.path.dirname(tool("kubectl")),
        }

    def start(self, undo):
        client_port, peer_port, port = free_ports(3)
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
            "kube-apiserver": f"--etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs"
            " --token-auth-file=tokens.csv --authorization-mode=RBAC"
            " --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=livefire-test"
            " --service-account-key-file=accounts.key"
            " --service-account-signing-key-file=accounts.key",
        }
        for name, flags in servers.items():
            log = undo.enter_context((self.folder / f"{name}.log").open("w"))
            command = [tool(name), *flags.split()]
            server = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=log, stderr=log
            )
            undo.enter_context(server)
            undo.callback(server.kill)
        self.write_kubeconfig(port)
        wait_until(
            lambda: not self.kubectl("get", "--raw=/readyz", exits=None).returncode,
            "the API is ready",
            240,
        )

    def write_kubeconfig(self, port):
        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": "certs/apiserver.crt",
        }
        config = {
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

    def add_user(self, user):
        """As the docs say; then what the absent controllers would do."""
        overlay = shutil.copytree(
            self.folder / "manifests/example-user", self.folder / "manifests" / user
        )
        for file in overlay.iterdir():
            file.write_text(file.read_text().replace("hunter01", user))
        # One user has rules, so that both forms of the pod are put to the server.
        if user == USERS[1]:
            file = overlay / "kustomization.yaml"
            file.write_text(re.sub(r"(?m)^#(?=  - |components)", "", file.read_text()))
        self.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", overlay)
        namespace = f"livefire-{user}"
        hard = self.get("quota", "livefire", "-n", namespace)["spec"]["hard"]
        status = json.dumps({"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}})
        self.kubectl(
            "patch", "quota", "livefire", "-n", namespace, "--subresource=status", "-p", status
        )
        self.create(self.pod(namespace, "livefire-0"))

    def pod(self, namespace, name):
        template = self.get("statefulset", "livefire", "-n", namespace)["spec"]["template"]
        metadata = {"name": name, "namespace": namespace}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}

    def create(self, resource, **options):
        return self.kubectl("create", "-f", "-", stdin=json.dumps(resource), **options)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    shutil.copytree(ROOT / "deploy/kubernetes", cluster.folder / "manifests")
    with ExitStack() as undo:
        cluster.start(undo)
        for user in USERS:
            cluster.add_user(user)
        yield cluster


def test_the_pod_is_admitted_and_a_looser_or_second_one_is_not(cluster):
    assert cluster.get("pod", "livefire-0", "-n", OWN)["status"]["phase"] == "Pending"
    pod = cluster.pod(OWN, "second")
    assert "exceeded quota" in cluster.create(pod, exits=1).stderr
    pod["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    assert "violates PodSecurity" in cluster.create(pod, exits=1).stderr


def test_the_rules_component_mounts_them_read_only(cluster):
    (container,) = cluster.get("pod", "livefire-0", "-n", OTHER)["spec"]["containers"]
    assert {"name": "LIVEFIRE_RULES", "value": "/rules"} in container["env"]
    assert {"name": "rules", "mountPath": "/rules", "readOnly": True} in container["volumeMounts"]


def test_all_traffic_is_denied(cluster):
    (policy,) = cluster.get("networkpolicy", "-n", OWN)["items"]
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}


def test_a_user_may_only_enter_their_own_pod(cluster):
    def rights(namespace):
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview"}
        review["spec"] = {"namespace": namespace}
        asking = ["create", "--validate=false", "--output=json", "-f", "-"]
        answer = cluster.kubectl(*asking, user=USERS[0], stdin=json.dumps(review)).stdout
        return {
            (verb, resource, *rule.get("resourceNames", []))
            for rule in json.loads(answer)["status"]["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            if not resource.startswith("selfsubject")
        }

    assert rights(OTHER) == set()
    assert rights(OWN) == {
        ("get", "pods", "livefire-0"),
        ("get", "pods/exec", "livefire-0"),
        ("create", "pods/exec", "livefire-0"),
    }


def test_the_registered_command_gets_as_far_as_the_missing_node(cluster, programs):
    register = ["register", "codex", "--runtime", "kubectl", "--context", USERS[0], "--namespace"]
    for namespace, answer in [(OWN, "does not have a host assigned"), (OTHER, "Forbidden")]:
        refusal = programs.refusal(*register, namespace, env=cluster.env)
        assert refusal["code"] == "server_check_failed" and answer in refusal["message"]
    shown = tomllib.loads(programs.run(*register, OWN, "--print").stdout)
    assert shown["mcp_servers"]["livefire"]["env_vars"] == ["KUBECONFIG"]
