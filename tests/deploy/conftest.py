import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.deployment import require_root, run, tool


@pytest.fixture
def hardened(livefire, image):
    """`hardened("server" or "cli", *options)`: the `docker run` command, on `livefire`'s dataset."""

    def command(what, *options):
        runtime = ["--runtime", "docker", "--image", image]
        return livefire.data("launch-command", what, *runtime, *options)["argv"]

    return command


@pytest.fixture(scope="session")
def public_dir():
    """A directory that other accounts can enter, which pytest's own are not."""
    path = Path(tempfile.mkdtemp(prefix="livefire-test-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="session")
def image_archive(image, public_dir):
    archive = public_dir / "image.tar"
    run("docker", "save", "--output", archive, image)
    archive.chmod(0o644)
    return archive


@pytest.fixture(scope="session")
def podman_env(image_archive, public_dir):
    """The variables under which root's Podman has the image, in a store of the tests' own."""
    require_root("run a rootful Podman")
    store = public_dir / "podman"
    store.mkdir()
    settings = {"driver": "vfs", "graphroot": str(store / "graph"), "runroot": str(store / "run")}
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (store / "storage.conf").write_text("\n".join(["[storage]", *lines]))
    variables = {"CONTAINERS_STORAGE_CONF": str(store / "storage.conf")}
    env = {**os.environ, **variables}
    run(tool("podman"), "load", "--input", image_archive, env=env)
    yield variables
    run("podman", "rm", "--all", "--force", env=env)
