#!/usr/bin/env python3
"""Checks a ledger by docs/ledger.md alone, with nothing but Python's standard library.

Usage: check_ledger.py FILE. Prints the head's digest, or says what is wrong and exits 1.
"""

import hashlib
import json
import sys
from pathlib import Path

TOTAL_OF_KIND = {"query": "queries", "failed_query": "failed_queries", "flag": "flags"}
COPIED = ["statement", "row_count", "truncated", "sql_sha256", "request_sha256", "result_sha256"]


class Broken(Exception):
    pass


class Float(float):
    """Remembers its spelling, which `result_sha256` covers."""

    def __init__(self, spelling):
        self.spelling = spelling


def require(holds, record, what):
    if not holds:
        raise Broken(f"record {record.get('sequence')}: {what}")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def compact(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{compact(k)}:{compact(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(compact, value)) + "]"
    return value.spelling if isinstance(value, Float) else json.dumps(value, ensure_ascii=False)


def record_in(line):
    """None for a torn line."""
    try:
        return json.loads(line.decode(), parse_float=Float) if line.startswith(b"{") else None
    except ValueError:
        return None


def check_chain(ledger):
    lines = ledger.removesuffix(b"\n").split(b"\n") if ledger else []
    records, torn, previous, head = [], [], None, None
    for line in lines:
        record = record_in(line)
        if record is None:
            torn.append(line + b"\n")
        else:
            account = {
                "lines": len(torn),
                "bytes": sum(map(len, torn)),
                "sha256": sha256(b"".join(torn)),
                "previous_record_sha256": head,
            }
            require(record["sequence"] == len(records) + 1, record, "sequence")
            require(record["previous_sha256"] == previous, record, "previous_sha256")
            require(record.get("torn") == (account if torn else None), record, "torn")
            records.append(record)
            torn, head = [], sha256(line)
        previous = sha256(line)
    if records and records[-1]["kind"] == "finalization":
        require(not torn, records[-1], "a line follows the seal")
    return records, head


def check_query(query):
    caps = ["max_rows", "max_output_bytes", "max_cell_bytes"]
    request = {"sql_sha256": query["sql_sha256"], **{cap: query["settings"][cap] for cap in caps}}
    for digest, text in [
        ("sql_sha256", query["statement"]),
        ("request_sha256", compact(request)),
        ("result_sha256", compact({"columns": query["columns"], "rows": query["rows"]})),
    ]:
        require(query[digest] == sha256(text.encode()), query, digest)
    require(query["row_count"] == len(query["rows"]), query, "row_count")


def check_flag(flag, queries, keys):
    require(flag["client_submission_id"] not in keys, flag, "client_submission_id")
    references = flag["query_references"]
    cited = [reference["query_id"] for reference in references]
    require(cited and cited == flag["query_ids"] and set(cited) <= set(queries), flag, "query_ids")
    for reference in references:
        query = queries[reference["query_id"]]
        require(all(reference[name] == query[name] for name in COPIED), flag, "query_references")


def check_replaces(flag, replaceable):
    """`replaceable` holds the ids of the earlier flags that nothing has replaced."""
    if "replaces" in flag:
        require(flag["replaces"] in replaceable, flag, "replaces")
        replaceable.remove(flag["replaces"])
    replaceable.add(flag["flag_id"])


def check_finalization(seal, flag_ids):
    decisions = seal["decisions"]
    require(seal["writer"]["role"] == "lead", seal, "role")
    require(sorted(each["flag_id"] for each in decisions) == sorted(flag_ids), seal, "decisions")
    accepted = {each["flag_id"] for each in decisions if each["disposition"] == "accepted"}
    for each in decisions:
        allowed = accepted if each["disposition"] == "merged" else {None}
        require(each["canonical_flag_id"] in allowed, seal, "canonical_flag_id")


def check_rules(records):
    totals = dict.fromkeys(TOTAL_OF_KIND.values(), 0)
    queries, flag_ids, replaceable = {}, {}, set()
    for record in records:
        kind = record["kind"]
        if kind in TOTAL_OF_KIND:
            totals[TOTAL_OF_KIND[kind]] += 1
        require(all(record["totals"][name] == totals[name] for name in totals), record, "totals")
        require((kind == "opened") == (record is records[0]), record, "kind")
        tried = totals["queries"] + totals["failed_queries"]
        require(tried <= records[0].get("max_queries", tried), record, "max_queries")
        if kind == "opened":
            stated = (record["format"], record["format_version"])
            require(stated == ("livefire-ledger", 1), record, "format_version")
        elif kind == "query":
            require(record["query_id"] == f"query-{totals['queries']:06}", record, "query_id")
            check_query(record)
            queries[record["query_id"]] = record
        elif kind == "flag":
            require(record["flag_id"] == f"flag-{totals['flags']:06}", record, "flag_id")
            check_flag(record, queries, flag_ids)
            check_replaces(record, replaceable)
            flag_ids[record["client_submission_id"]] = record["flag_id"]
        elif kind == "finalization":
            require(record is records[-1], record, "a record follows the seal")
            check_finalization(record, flag_ids.values())


def check(ledger):
    """The records and the head's digest. Raises `Broken`."""
    records, head = check_chain(ledger)
    check_rules(records)
    return records, head


if __name__ == "__main__":
    try:
        print(check(Path(sys.argv[1]).read_bytes())[1])
    except (Broken, KeyError) as problem:
        sys.exit(f"broken: {problem}")
