"""Podman where SELinux enforces Debian's policy."""

import pytest

from mcp_client import McpClient, ProtocolError, ServerEnded
from support.deployment import COUNT, DEMO_ROWS
from support.guest import Account


@pytest.fixture(scope="module")
def kernel_options():
    """It boots permissive, as the policy would refuse the way in which root is given its key."""
    return "security=selinux"


def test_a_private_dataset_is_served_and_not_relabelled(guest):
    account = Account(guest, "confined")
    account.sh("podman load </srv/image.tar")
    assert guest.sh("setenforce 1; getenforce") == "Enforcing"
    labels = account.sh("ls -RZ demo")
    command = account.register("podman")
    with McpClient(account.command(*command)) as client:
        assert client.query(COUNT)["rows"] == [[DEMO_ROWS]]
    assert account.sh("ls -RZ demo") == labels

    at = command.index("label=disable")
    del command[at - 1 : at + 1]
    with pytest.raises((ServerEnded, ProtocolError), match="(?i)permission denied"):
        McpClient(account.command(*command))
