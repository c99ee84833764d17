"""Every launcher and every page, against the one definition in crates/mcp-server/src/launch/container.rs."""

import re
import shlex
import tomllib

import pytest
import yaml

from support.deployment import hardening
from support.programs import ROOT, Programs

REQUIRED = {
    "--pull never",
    "--network none",
    "--read-only",
    "--cap-drop ALL",
    "--security-opt no-new-privileges",
    "--log-driver none",
    "--mount type=volume,dst=/tmp",
}


@pytest.fixture(scope="module")
def defined(tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("home"))
    shown = programs.run("register", "codex", "--print", "--demo", env={"PATH": ""}).stdout
    flags = hardening(tomllib.loads(shown)["mcp_servers"]["livefire"]["args"])
    assert flags > REQUIRED
    return flags


def run_commands(text):
    """Each `docker run -i` or `podman run -i` that starts a line, split as a shell would."""
    lines = re.findall(r"^(?:docker| *podman) run -i .*", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line) for line in lines]


@pytest.mark.parametrize("name", ["mcp", "cli"])
def test_compose(defined, name):
    service = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"][name]
    volumes = service.pop("volumes")
    spill = volumes.pop(1)
    service["mount"] = f"type={spill.pop('type')},dst={spill.pop('target')}"
    assert not spill
    assert volumes[0]["target"] == "/data" and volumes[0]["read_only"]
    assert name == "cli" or volumes[2].endswith(":/index:ro")
    assert [volume.endswith(":ro") for volume in volumes[-2:]] == [True, True], "rules and lookups"
    for personal in ("image", "user", "environment", "entrypoint", "profiles"):
        service.pop(personal, None)
    service["logging"] = service["logging"]["driver"]

    spelling = {
        "stdin_open": "-i",
        "pull_policy": "--pull",
        "network_mode": "--network",
        "mem_limit": "--memory",
        "memswap_limit": "--memory-swap",
        "logging": "--log-driver",
        "labels": "--label",
    }
    flags = {"--rm"}
    for key, values in service.items():
        flag = spelling.get(key, "--" + key.replace("_", "-"))
        for value in values if isinstance(values, list) else [values]:
            flags.add(flag if value is True else f"{flag} {value}")
    assert flags == defined


def test_the_labs_forced_command(defined):
    (command,) = run_commands((ROOT / "deploy/ssh/session.sh").read_text())
    assert hardening(command) == defined


def test_the_docs(defined):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    commands = {page: run_commands(page.read_text()) for page in pages if page.exists()}
    assert commands[ROOT / "docs/containers.md"]
    for page, found in commands.items():
        for command in found:
            assert hardening(command) == defined, page


def test_kubernetes(defined):
    base = ROOT / "deploy/kubernetes/base"
    documents = [item for file in base.iterdir() for item in yaml.safe_load_all(file.read_text())]
    kinds = {document["kind"]: document for document in documents}
    template = kinds["StatefulSet"]["spec"]["template"]
    pod = template["spec"]
    (container,) = pod["containers"]
    security = container["securityContext"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounts = {mount["mountPath"]: mount for mount in container["volumeMounts"]}
    tmp = volumes[mounts["/tmp"]["name"]]["emptyDir"]
    memory = kinds["ResourceQuota"]["spec"]["hard"]["limits.memory"]
    deny_all = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}

    # Each flag's counterpart. A new flag fails here until it has one, or a reason for none.
    counterparts = {
        "-i": lambda _: container["stdin"],
        "--init": lambda _: pod["shareProcessNamespace"],
        "--network": lambda _: kinds["NetworkPolicy"]["spec"] == deny_all,
        "--read-only": lambda _: security["readOnlyRootFilesystem"],
        "--cap-drop": lambda value: security["capabilities"] == {"drop": [value]},
        "--security-opt": lambda _: security["allowPrivilegeEscalation"] is False,
        "--memory": lambda _: container["resources"]["limits"]["memory"] == memory,
        # A pod that fills an emptyDir on disk is evicted, with all its sessions.
        "--mount": lambda _: tmp == {"medium": "Memory", "sizeLimit": "1024Mi"},
        "--label": lambda value: template["metadata"]["labels"] == dict([value.split("=")]),
    }
    # The pod outlives its clients, exec is not logged, and the rest are the kubelet's settings.
    without = {"--rm", "--pull", "--log-driver", "--pids-limit", "--memory-swap"}
    for flag, _, value in (entry.partition(" ") for entry in defined):
        assert flag in without or counterparts[flag](value), flag
    assert mounts["/data"]["readOnly"] and volumes["dataset"]["persistentVolumeClaim"]["readOnly"]
    assert pod["securityContext"]["runAsNonRoot"] and not pod["automountServiceAccountToken"]
