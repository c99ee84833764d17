#!/usr/bin/env python3
"""Rewrite the list of products in docs/sources.md from the catalogue in crates/logs/sources."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomllib

ROOT = Path(__file__).resolve().parent.parent
CATALOGUE = ROOT / "crates/logs/sources"
PAGE = ROOT / "docs/sources.md"
START, END = "<!-- scripts/sources_page.py writes this list. -->\n", "<!-- The list ends. -->\n"
FAMILIES = {
    "cloud": "Cloud",
    "identity": "Identity and mail",
    "endpoint": "Endpoints",
    "network": "Network",
    "tools": "Forensic tools and exports",
}


def entries() -> dict[Path, dict[str, Any]]:
    paths = sorted(CATALOGUE.glob("*/*.toml"))
    return {path: tomllib.loads(path.read_text(encoding="utf-8")) for path in paths}


def shown(templates: list[str]) -> str:
    """Each template with the first of its fields' alternatives, such as `aws-{owner}`."""
    short = (re.sub(r"\|[^}]*", "", template) for template in templates)
    return ", ".join(dict.fromkeys(f"`{template}`" for template in short))


def reads(globs: list[str], sourcetype: str) -> bool:
    return any(fnmatchcase(sourcetype.lower(), glob.lower()) for glob in globs)


def aids(entry: dict[str, Any], catalogue: list[dict[str, Any]]) -> str:
    """The cells for views and rules. An entry without a mapping has those of its sourcetype."""
    sourcetype = entry["sample"][0]["sourcetype"]
    mapped = [it for it in catalogue if "mapping" in it]
    others = [it for it in mapped if reads(it["mapping"]["sourcetypes"], sourcetype)]
    serving = [entry] if "mapping" in entry else others
    views = [view for it in serving for view in it.get("view", [])]
    if "mapping" not in entry:
        views = [view for view in views if reads(view.get("sourcetypes", ["*"]), sourcetype)]
    names = {view["name"] for view in views}
    has_rules = any("logsource" in it for it in serving) or any("sigma" in it for it in views)
    # Every other view feeds `entities`.
    return f"{shown(sorted(names - {'entities'} or names))} | {'yes' if has_rules else ''}"


def row(path: Path, entry: dict[str, Any], catalogue: list[dict[str, Any]]) -> str:
    layouts = entry.get("layout", [])
    sourcetypes = [name for part in [entry, *layouts] for name in part.get("sourcetype", [])]
    time = shown(entry.get("time", [])).replace("{", "").replace("}", "")
    if zone := entry.get("zone"):
        time += f", in {zone[0]}" if zone == ["UTC"] else f", in {shown(zone)}"
    if order := entry.get("date_order"):
        time += f", {order}"
    name = f"[{entry['name']}](../{path.relative_to(ROOT)})"
    cells = [name, shown(sourcetypes), time, shown(entry.get("host", [])), aids(entry, catalogue)]
    return f"| {' | '.join(cells)} |\n"


def page() -> str:
    rows: dict[str, list[str]] = {family: [] for family in FAMILIES}
    catalogue = entries()
    for path, entry in catalogue.items():
        rows[path.parent.name].append(row(path, entry, list(catalogue.values())))
    header = "| `sourcetype` | Time | Host | Views | Rules |\n" + "| --- " * 6 + "|\n"
    tables = (f"| {FAMILIES[family]} {header}{''.join(rows[family])}" for family in FAMILIES)
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    return "\n".join([before + START, *tables, END + rest.split(END)[1]])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
