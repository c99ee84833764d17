"""Run in the environment that has each export's own libraries: they read the files that are named.

Prints what they found as JSON. Usage: read_exports.py STIX LAYER TIMELINE.jsonl TIMELINE.csv
"""

import contextlib
import io
import json
import sys
from pathlib import Path

import stix2
from misp_stix_converter import ExternalSTIX2toMISPParser
from mitreattack.navlayers import Layer
from stix2validator import ValidationOptions, validate_string
from timesketch.lib.utils import read_and_validate_csv, read_and_validate_jsonl

bundle, layer_file, lines, sheet = map(Path, sys.argv[1:])

# The checks that are turned off would fetch lists, and none bears on what we write.
offline = "mime-type,protocols,ipfix,http-request-headers"
options = ValidationOptions(
    version="2.1", strict_types=True, strict_properties=True, disabled=offline
)
validated = validate_string(bundle.read_text(), options)

# The layer's reader prints its complaints, and drops what it complains of.
with contextlib.redirect_stdout(io.StringIO()) as complaints:
    layer = Layer()
    layer.from_str(layer_file.read_text())

parsed = stix2.parse(bundle.read_text(), allow_custom=False)
misp = ExternalSTIX2toMISPParser()
misp.load_stix_bundle(parsed)
misp.parse_stix_bundle()
event = misp.misp_event

json.dump(
    {
        "stix_errors": [str(it) for it in validated.errors or []],
        "stix_warnings": [str(it) for it in validated.warnings or []],
        "stix_objects": len(parsed.objects),
        "misp_errors": [error for errors in misp.errors.values() for error in errors],
        "misp_values": [it.value for part in (event, *event.objects) for it in part.attributes],
        "layer_complaints": complaints.getvalue(),
        "layer": layer.to_dict(),
        "jsonl": list(read_and_validate_jsonl(lines.open())),
        "csv": list(read_and_validate_csv(sheet.open())),
    },
    sys.stdout,
)
