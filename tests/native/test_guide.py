"""The guide's case, with the native programs."""

import os

from support.guide import follow_guide
from support.programs import BIN


def test_the_guide_leads_from_a_zip_to_a_bundle_with_no_secret(user):
    follow_guide(user, os.pathsep.join([str(BIN), str(user.bin), os.environ["PATH"]]))
