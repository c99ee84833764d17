"""The guide's case with only the image, and the check that the bundle's own page gives."""

import json
import os
import re

from support.deployment import run
from support.guide import follow_guide


def test_the_guide_leads_from_a_zip_to_a_bundle_with_no_secret(user, image):
    follow_guide(user, os.environ["PATH"], image)
    assert user.codex_servers()["livefire"]["command"].endswith("docker")

    bundle = user.project / "out/case/handover"
    command = re.search(r"docker run .*?/bundle\n", (bundle / "README.txt").read_text(), re.DOTALL)
    checked = run("bash", "-c", command[0].replace(" livefire-mcp ", f" {image} "), cwd=bundle)
    assert json.loads(checked.stdout)["verified"]
