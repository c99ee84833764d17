"""Our pod on a real kubelet and containerd, in the guest. The control plane runs outside it."""

import json
import secrets
import subprocess
from contextlib import ExitStack

import pytest

from mcp_client import McpClient, ServerEnded
from support.cluster import Cluster
from support.demo_rules import HITS_AND_ASSETS, write_demo_rules
from support.deployment import COUNT, free_ports, holding, wait_until
from support.guest import PATIENCE
from support.hunts import accept_all
from support.lab_client import registered
from support.programs import ENDLESS_QUERY, Programs, flag

USERS = ["red", "blue"]
IMAGE = "docker.io/library/livefire-mcp:latest"
CONTAINERD = """
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
"""
NETWORK = {"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}
# No registry can be reached, so the pods' pause image is made from Debian's catatonit.
NODE = """
    tar -c -C /usr/bin catatonit |
        podman import --change 'ENTRYPOINT ["/catatonit", "-P"]' - localhost/pause
    systemctl start containerd
    podman save localhost/pause | ctr --namespace k8s.io images import -
    ctr --namespace k8s.io images import /srv/image.tar
    systemd-run --unit kubelet kubelet --config /etc/kubernetes/kubelet.json \
        --kubeconfig /etc/kubernetes/kubeconfig --hostname-override localhost --node-ip 10.0.2.15
"""
STORAGE = """
    mkdir -p /srv/ledgers/{0,1}
    livefire-data index --output-root /srv/demo --index-dir /srv/index --rules /srv/rules
    chmod -R a+rX /srv/index
    echo '/srv 127.0.0.1(ro,no_subtree_check)' >/etc/exports
    systemctl start nfs-server
"""


def start_node(cluster, guest, undo):
    """The kubelet and the API server reach each other at loopback, through the guest's sshd."""
    (port,) = free_ports(1)
    tunnels = [f"-L127.0.0.1:{port}:127.0.0.1:{port}", f"-R{cluster.port}:127.0.0.1:{cluster.port}"]
    tunnel = undo.enter_context(subprocess.Popen(guest.ssh("root", "-N", *tunnels)))
    undo.callback(tunnel.kill)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": "127.0.0.1",
        "port": port,
        "cgroupDriver": "systemd",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "makeIPTablesUtilChains": False,
    }
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [NETWORK]}
    guest.write("/etc/kubernetes/kubelet.json", json.dumps(kubelet))
    guest.write("/etc/cni/net.d/10-pods.conflist", json.dumps(network))
    guest.write("/etc/containerd/config.toml", CONTAINERD)
    guest.copy(cluster.folder, "/etc/kubernetes", "kubeconfig", "certs/apiserver.crt")
    guest.sh(NODE)


def provide_ledger_volumes(cluster):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    storage_class = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    storage_class["metadata"] = {"name": "local", "annotations": default}
    cluster.create({**storage_class, "provisioner": "kubernetes.io/no-provisioner"})
    linux = {"key": "kubernetes.io/os", "operator": "Exists"}
    for number in range(len(USERS)):
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "5Gi"},
            "storageClassName": "local",
            "local": {"path": f"/srv/ledgers/{number}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [linux]}]}},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume"}
        cluster.create({**volume, "metadata": {"name": f"ledger-{number}"}, "spec": spec})


def status_of(cluster, user):
    """That of the user's container, once it is ready."""

    def if_ready():
        pods = cluster.get("pods", "-n", f"livefire-{user}")["items"]
        statuses = [it for pod in pods for it in pod["status"].get("containerStatuses", [])]
        return any(it["ready"] for it in statuses) and statuses[0]

    try:
        return wait_until(if_ready, f"{user}'s pod is ready", PATIENCE)
    except AssertionError as error:
        error.add_note(cluster.kubectl("get", "events", "--all-namespaces").stdout)
        raise


@pytest.fixture(scope="module")
def cluster(guest, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), USERS)
    rules = write_demo_rules(cluster.folder / "rules")
    (rules / "$(assets).csv").write_text("owner\nfinance\n")
    guest.copy(rules, "/srv/rules")
    guest.sh(STORAGE)
    with ExitStack() as undo:
        cluster.start(undo, "--kubelet-preferred-address-types=Hostname")
        flags = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0"
        cluster.start_server(undo, "kube-scheduler", flags)
        flags += f" --node-monitor-grace-period={PATIENCE}s"
        cluster.start_server(undo, "kube-controller-manager", flags)
        start_node(cluster, guest, undo)
        provide_ledger_volumes(cluster)
        shared = ["--image", IMAGE, "--rules", "127.0.0.1:/srv/rules"]
        shared += ["--lookup", "assets=$(assets).csv"]
        own = {
            "red": ["--dataset", "127.0.0.1:/srv/demo"],
            "blue": ["--dataset", "/srv/demo", "--index", "/srv/index", "--memory-gib", 6],
        }
        for user in USERS:
            cluster.apply(cluster.write_overlay(user, *shared, *own[user]))
        for user in USERS:
            status_of(cluster, user)
        yield cluster


def register(cluster, user, *options):
    lab = ["--runtime", "kubectl", "--context", user, "--namespace", f"livefire-{user}"]
    return registered(Programs(cluster.folder / user), *lab, *options, env=cluster.env)


def test_a_hunt_outlives_its_pod_and_verifies(cluster):
    command = register(cluster, "red", "--hunt-id", "first")
    with McpClient(command, env=cluster.env) as client:
        assert client.query(HITS_AND_ASSETS)["rows"] == [[10, 1]]
        client.call("submit_flag", flag(["query-000001"]))
        assert "lowered" not in client.stderr()
        before = status_of(cluster, "red")["containerID"]
        cluster.kubectl("delete", "pod", "livefire-0", "-n", "livefire-red")
        assert client.process.wait(60) is not None
    assert status_of(cluster, "red")["containerID"] != before
    with McpClient(command, env=cluster.env) as client:
        assert client.query(COUNT)["query_id"] == "query-000002"
        head = accept_all(client)["ledger_head_sha256"]
    verify = ["livefire-data", "verify", "--latest", "--all", "--strict", "--head", head]
    verified = cluster.kubectl(
        "exec", "-n", "livefire-red", "livefire-0", "--", *verify, user="red"
    )
    assert json.loads(verified.stdout)["verdicts"]["identical"] == 2


def test_a_second_user_is_refused_and_has_hunts_of_their_own(cluster, programs):
    trespass = ["register", "codex", "--context", "blue", "--namespace", "livefire-red"]
    assert "Forbidden" in programs.refusal(*trespass, env=cluster.env)["message"]
    with McpClient(register(cluster, "blue", "--hunt-id", "first"), env=cluster.env) as client:
        assert client.call("list_flags")["flags"] == []
        assert client.call("database_info")["index"]["status"] == "ready"
        assert client.query(HITS_AND_ASSETS)["rows"] == [[10, 1]]


def test_a_server_ends_with_its_client(cluster, guest):
    hunt_id = secrets.token_hex(8)
    with McpClient(register(cluster, "red", "--hunt-id", hunt_id), env=cluster.env) as client:
        client.query(COUNT)
        client.send_call("sql_query", {"statement": ENDLESS_QUERY})
        servers = ["pgrep", "-fu", "65532", hunt_id]
        guest.run(*servers)
        client.process.kill()
    wait_until(lambda: guest.run(*servers, exits=None).returncode == 1, "the server has ended")


def twelve_at_once(cluster, sessions):
    """Twelve sessions in blue's pod, and a way to put one statement to them all."""
    command = register(cluster, "blue", "--query-timeout-seconds", PATIENCE)
    clients = [sessions.enter_context(McpClient(command, env=cluster.env)) for _ in range(12)]

    def ask(statement):
        calls = [client.send_call("sql_query", {"statement": statement}) for client in clients]
        results = [
            client.receive(call, PATIENCE) for client, call in zip(clients, calls, strict=True)
        ]
        return {it["structuredContent"].get("error", {"code": "ok"})["code"] for it in results}

    return ask


def test_twelve_greedy_servers_fit_the_pod(cluster):
    with ExitStack() as sessions:
        ask = twelve_at_once(cluster, sessions)
        assert ask(holding(900)) == {"out_of_memory"}
        assert ask(holding(100)) == {"ok"}
    assert status_of(cluster, "blue")["restartCount"] == 0


def test_they_would_not_without_their_shares(cluster):
    """This shows that the test above can fail."""
    unset = ["set", "env", "statefulset/livefire", "LIVEFIRE_SERVERS_PER_CONTAINER-"]
    cluster.kubectl(*unset, "-n", "livefire-blue")
    cluster.kubectl("rollout", "status", "statefulset/livefire", "-n", "livefire-blue")
    with ExitStack() as sessions:
        ask = twelve_at_once(cluster, sessions)
        with pytest.raises(ServerEnded):
            ask(holding(900))
    wait_until(lambda: status_of(cluster, "blue")["restartCount"], "the container has restarted")
    assert status_of(cluster, "blue")["lastState"]["terminated"]["reason"] == "OOMKilled"
