"""Edits a ledger as a careful forger would: every digest, copy, total and link is made good."""

import hashlib
import json

CAPS = ("max_rows", "max_output_bytes", "max_cell_bytes")
TOTALS = {"query": "queries", "failed_query": "failed_queries", "flag": "flags"}


def compact(value):
    if isinstance(value, float):
        # The ledger writes 1e-7 and 0.00001 where Python writes 1e-07 and 1e-05.
        digits, _, exponent = repr(value).partition("e")
        if exponent == "-05":
            return f"{value:.{len(digits.lstrip('-').replace('.', '')) + 4}f}"
        return f"{digits}e{int(exponent):+}" if exponent else digits
    if isinstance(value, list):
        return f"[{','.join(map(compact, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{compact(k)}:{compact(v)}' for k, v in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def redigest(query):
    query["row_count"] = len(query["rows"])
    query["sql_sha256"] = sha256(query["statement"])
    caps = {cap: query["settings"][cap] for cap in CAPS}
    query["request_sha256"] = sha256(compact({"sql_sha256": query["sql_sha256"], **caps}))
    query["result_sha256"] = sha256(compact({"columns": query["columns"], "rows": query["rows"]}))


def relink(programs, hunt_id, records):
    """Write `records` as a sound chain, and return its head."""
    lines, previous, totals = [], None, dict.fromkeys(TOTALS.values(), 0)
    for sequence, record in enumerate(records, 1):
        if record["kind"] in TOTALS:
            totals[TOTALS[record["kind"]]] += 1
        record.update(sequence=sequence, previous_sha256=previous, totals=dict(totals))
        lines.append(compact(record))
        previous = sha256(lines[-1])
    text = "".join(f"{line}\n" for line in lines)
    (programs.ledger_dir / f"{hunt_id}.jsonl").write_text(text, encoding="utf-8")
    return previous


def rewrite(programs, hunt_id, edit):
    """Let `edit` change the list of records, cover its tracks, and return the new head."""
    records = programs.records(hunt_id)
    edit(records)
    queries = {record["query_id"]: record for record in records if record["kind"] == "query"}
    for query in queries.values():
        redigest(query)
    for record in records:
        for reference in record.get("query_references", []):
            reference.update({key: queries[reference["query_id"]][key] for key in reference})
    return relink(programs, hunt_id, records)


def altered(cell):
    """Another value of the same JSON type."""
    if isinstance(cell, bool):
        return not cell
    if isinstance(cell, int | float):
        return cell * 2 + 1_000_003
    if isinstance(cell, list):
        return [*cell, "forged"]
    if isinstance(cell, dict):
        return {**cell, "forged": 1}
    return "§" + (cell or "")[2:]


def forge_a_row(query):
    """Change a cell in the middle of a query's rows, or give it a row if it has none."""
    if not query["rows"]:
        query["rows"].append([None] * len(query["columns"]))
        return
    row = query["rows"][len(query["rows"]) // 2]
    column = len(query["rows"]) % len(row)
    row[column] = altered(row[column])


def forge_every_query(programs, hunt_id):
    """The checks that `verify` does not call `differs`, once every query has a forged row."""

    def edit(records):
        for record in records:
            if record["kind"] == "query":
                forge_a_row(record)

    rewrite(programs, hunt_id, edit)
    checks = programs.data("verify", "--hunt-id", hunt_id, "--all", exits=1, timeout=900)["queries"]
    assert not any("sha256" in it.get("reason", "") for it in checks), "the forger made a mistake"
    return [check for check in checks if check["verdict"] != "differs"]


def as_first_release(records):
    """Make these records say, as release 0.1.0's do, that they predate repeatable answers."""
    for record in records:
        del record["rule_versions"]["execution"], record["rule_versions"]["lineage"]
        record.pop("execution", None)
