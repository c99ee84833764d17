"""The image imports with no network, into a mount point, as the native program does."""

import json
import os

from support.deployment import run
from support.importing import GOLDEN, Imported


def test_the_image_gives_the_same_dataset(programs, image, tmp_path):
    options = ["--year", "2023", "--timezone", "Europe/Berlin"]
    out = tmp_path / "out"
    out.mkdir()
    done = run(
        *("docker", "run", "--rm", "--network=none", "--read-only", "--cap-drop=ALL"),
        f"--user={os.getuid()}:{os.getgid()}",
        *(f"--volume={GOLDEN / 'logs'}:/logs:ro", f"--volume={out}:/out"),
        *("--entrypoint=livefire-data", image, "import", "--into", "/out", "/logs", *options),
    )
    native = Imported(programs, tmp_path / "native", GOLDEN / "logs", *options)
    assert json.loads(done.stdout)["dataset_sha256"] == native.reply["dataset_sha256"]
    assert programs.data("--output-root", out, "info")["rows"] == len(native.events)
