"""Reads the common views whole, and checks that an index changes none of their answers."""

from collections import Counter

ENTITIES = "entities"
VIEWS = ["processes", "authentications", "connections", "dns", "http", "cloud_api", "files"]
VIEWS += ["registry"]
# A server with these gives any view of the corpus in one reply.
WHOLE_REPLIES = ("--max-rows", 2_000_000, "--max-output-bytes", 1 << 28)
WHOLE_REPLIES += ("--max-cell-bytes", 1 << 20, "--query-timeout-seconds", 600)


def serve_indexed(programs):
    index = programs.data("index", "--index-dir", programs.home / "index")["index_dir"]
    return programs.serve("--index-dir", index, "--hunt-id", "indexed", *WHOLE_REPLIES)


def whole(client, statement):
    reply = client.query(statement)
    assert not reply["truncated"], statement
    return reply


def rows_of(client, view, condition="true"):
    """Each row's address, and those of the view's own columns that are not NULL."""
    columns = "* EXCLUDE (event_time, host, sourcetype)"
    reply = whole(client, f"SELECT {columns} FROM {view} WHERE {condition}")
    names = [column["name"] for column in reply["columns"]][1:]
    return [
        (address, {name: it for name, it in zip(names, values, strict=True) if it is not None})
        for address, *values in reply["rows"]
    ]


def literal(value):
    return str(value) if isinstance(value, int) else "'" + value.replace("'", "''") + "'"


def counted(rows):
    return Counter((address, *sorted(row.items())) for address, row in rows)
