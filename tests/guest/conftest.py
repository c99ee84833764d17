from contextlib import ExitStack

import pytest

from support.deployment import TOOLS_DIR, require_root, run, tool
from support.guest import Guest
from support.programs import BIN, CLI, ROOT, SERVER


@pytest.fixture(scope="session")
def guest_disk():
    require_root("build the guest's disk")
    tool("qemu-system-x86_64"), tool("debootstrap"), tool("micromamba")
    run(ROOT / "tests/guest/build-disk.sh", TOOLS_DIR / "guest", timeout=3600)
    return TOOLS_DIR / "guest"


@pytest.fixture(scope="module")
def kernel_options():
    return ""


@pytest.fixture(scope="module")
def guest(guest_disk, kernel_options, image, demo_dataset, tmp_path_factory):
    """A new guest, with both programs installed, /srv/image.tar, /srv/demo, and /srv/checkout."""
    guest = Guest(guest_disk, tmp_path_factory.mktemp("guest"))
    run("docker", "save", "--output", guest.files / "image.tar", image)
    with ExitStack() as undo:
        guest.start(undo, kernel_options)
        guest.copy(guest.files, "/srv", "image.tar")
        guest.copy(demo_dataset, "/srv/demo")
        guest.copy(ROOT, "/srv/checkout", "deploy", "scripts", "tests", "pyproject.toml")
        guest.copy(BIN, "/usr/local/bin", SERVER.name, CLI.name)
        for library in BIN.parent.glob("lib/libduckdb-*.so"):
            guest.copy(library.parent, "/usr/local/lib", library.name)
        yield guest
