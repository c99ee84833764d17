"""The users' side of an SSH lab on a port of 127.0.0.1: their keys, ssh, and `register`."""

from pathlib import Path

import pytest

from support.deployment import run
from support.programs import Programs


class LabClient:
    """`files` holds the keys, each under its user's name, and `known_hosts`."""

    def __init__(self, files, port):
        self.files, self.port = files, port

    def new_key(self, name):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.files / name)
        return self.files / f"{name}.pub"

    def settings(self, key):
        known_hosts = f"UserKnownHostsFile={self.files}/known_hosts"
        return [
            f"Port={self.port}",
            f"IdentityFile={self.files / key}",
            "IdentitiesOnly=yes",
            known_hosts,
        ]

    def ssh(self, user, *flags, key=None):
        settings = [f"-o{setting}" for setting in ["BatchMode=yes", *self.settings(key or user)]]
        return ["ssh", "-F", "none", *settings, *flags, f"{user}@127.0.0.1"]

    def register(self, user, *options):
        settings = [f"--ssh-option={setting}" for setting in self.settings(user)]
        lab = ["--runtime", "ssh", "--host", f"{user}@127.0.0.1", *settings]
        return registered(Programs(self.files / f"{user}-laptop"), *lab, *options)


def registered(programs, *options, env=None):
    """The command that `register` writes for a client."""
    config = Path(programs.data("register", "hermes", *options, env=env)["config_path"])
    server = pytest.importorskip("yaml").safe_load(config.read_text())["mcp_servers"]["livefire"]
    return [server["command"], *server["args"]]
