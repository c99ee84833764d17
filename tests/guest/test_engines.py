"""Each way to run Docker and Podman on cgroup v2, by a user whose dataset is private."""

import json

import pytest

from mcp_client import McpClient
from support.deployment import COUNT, DEMO_ROWS, holding
from support.guest import Account


@pytest.fixture(scope="module", params=["docker", "userns-remap", "rootless-docker", "podman"])
def account(guest, request):
    """A user with an engine that has the image."""
    account = Account(guest, f"with-{request.param}")
    account.engine = "podman" if request.param == "podman" else "docker"
    if request.param == "rootless-docker":
        # Docker's script looks for its client beside itself, where Debian does not put it.
        guest.sh("ln -s /usr/share/docker.io/contrib/dockerd-rootless*.sh /usr/bin")
        account.sh("PATH=$PATH:/usr/sbin dockerd-rootless-setuptool.sh install --force")
    elif account.engine == "docker":
        settings = {"userns-remap": "default"} if request.param == "userns-remap" else {}
        guest.write("/etc/docker/daemon.json", json.dumps(settings))
        guest.sh(f"usermod --append --groups docker {account.name}; systemctl restart docker")
    signs = {"userns-remap": "name=userns", "rootless-docker": "name=rootless", "podman": "crun"}
    info = account.sh(account.engine + " info --format '{{json .}}'")
    assert [kind for kind, sign in signs.items() if f'{sign}"' in info] == (
        [request.param] if request.param in signs else []
    )
    account.sh(f"{account.engine} load </srv/image.tar")
    return account


def test_a_registered_server_runs_within_its_containers_limits(account):
    with McpClient(account.command(*account.register(account.engine))) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]
        info = client.call("database_info")
        assert (info["index"]["status"], info["landlock"]) == ("ready", "enforced")
        assert account.sh(f"stat -c %U {info['ledger_path']}") == f"{account.name}\n"
        limits = account.guest.sh("""
            cd /sys/fs/cgroup/$(cut -d: -f3 /proc/$(pgrep -nf '^livefire-[w]orker')/cgroup)
            cat memory.max pids.max
        """)
        assert limits.split() == [str(2560 << 20), "256"]
        assert client.refusal("sql_query", {"statement": holding(3000)})["code"] == "out_of_memory"
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]


def test_the_smoke_test_passes_with_only_the_image(account):
    assert "Passed." in account.sh(
        f"/srv/checkout/scripts/smoke.py --runtime {account.engine} demo"
    )
