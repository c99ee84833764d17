"""The samples in the catalogue of sources, and a dataset of them."""

import os
from datetime import UTC, datetime

import sources_page
from support.importing import Imported
from support.programs import Programs

SAMPLES = {
    f"{path.stem}-{number}": sample
    for path, entry in sources_page.entries().items()
    for number, sample in enumerate(entry["sample"], 1)
}
# A sample's time has a `Z` if it is fixed, and none if it is in the operator's zone.
HOURS_EAST = 5


def import_samples(home, newline="\n"):
    """Each event's address starts with its sample's name and a slash."""
    modified = datetime(2024, 12, 1, tzinfo=UTC).timestamp()
    for name, sample in SAMPLES.items():
        path = home / "logs" / name / sample.get("file", "sample")
        path.parent.mkdir(parents=True)
        path.write_bytes((sample["text"].rstrip("\n") + "\n").replace("\n", newline).encode())
        os.utime(path, (modified, modified))
    options = ("--timezone", f"+0{HOURS_EAST}:00", "--date-order", "dmy")
    return Imported(Programs(home), home / "dataset", home / "logs", *options)
