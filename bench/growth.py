"""Checks that no input makes one of our SQL functions slower than linear.

Usage: python bench/growth.py [--cases N] [--seed N]

Each case runs the functions on many small events and on one large event of the same total size.
Linear work takes about as long for both, on any machine. Quadratic work takes 64 times as long.
"""

from __future__ import annotations

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from mcp_client import McpClient, ToolError  # noqa: E402

TOTAL_BYTES = 256 << 10
SMALL_EVENTS = 64
# Caches and larger hash tables account for this much.
ALLOWED_RATIO = 8
# Another process can only make a run slower, so one quick run is proof enough.
ATTEMPTS = 5

FUNCTIONS = [
    "field(raw, name, 'bro:dns')",
    "fields(raw, 'bro:ssl')",
    "has_text(raw, name)",
    "snippet(raw, name, length(name))",
    "decode_base64(raw)",
    "decode_hex(raw)",
    "decode_url(raw)",
    "cidr_match(name, raw)",
    "is_private_ip(raw)",
    "text_entropy(raw)",
    "registered_domain(raw)",
]
QUADRATIC = "list_sum([strpos(substr(raw, at_), 'z') for at_ in range(1, strlen(raw), 512)])"

# The starts of events, which lead the readers into each format.
STARTS = [
    *["", '{"a":', r'{"a":"{\"a\":', "[", "<Event>", "<Event><Data Name='a'", "1.5\t", "a="],
    *["01/02/2026 03:04:05 PM\nLogName=Security\nMessage=", "Done.\r\n\ta: ", "msg='"],
    *["Mar  9 10:32:53 web01 app[7]: ", "\x1b[2mjan 31 10:00:00 ", "<34>1 - - - - - "],
    '192.0.2.1 - - [10/Mar/2026:13:55:36 +0000] "',
]
# Pieces that mean something to some reader.
PIECES = [
    *"abK01uxn \t\n\r\0.,:;=_-%+?#/()[]{}\"'\\<>&éÉ\u212a\u0130Ⱥ😀",
    *["41", "\r\n", ": ", " ; ", "a=", "[1]", "\\\\", '\\"', r"\u", r"\u0061", r"\u005c"],
    *[r"\u0026", r"\ud83d", r"\x", '"a":', '{"a":', "null", "<a>", "</a>", "<a/>", "<a b='c'/>"],
    *["<!--", "<![CDATA[", "]]>", "&amp;", "&#", "&#97;", "&#92;", "\ta: b\n", "a:\n"],
    *['[a b="c"]', "\x1b[0m"],
]

# A text is a list of parts. `(piece, share)` repeats a piece over that share of the event's size.
Text = list[str | tuple[str, float]]
Case = tuple[Text, Text]

KNOWN_TO_SLOW_PARSERS: list[Case] = [
    ([('{"b":1,"a":', 1)], [("a.", 1 / 8), "z"]),
    (['{"', ("k", 1), '":{', ('"a":1,', 1), '"z":1}}'], ["z"]),
    (["<", ("k", 1), ">", ("<a>1</a>", 1), "</", ("k", 1), ">"], ["a[99999]"]),
    (["<", ("k", 1), " ", ("a='1' ", 1), "/>"], ["z"]),
    (["<1>1 - - - - - [", ("k", 1), " ", ('a="1" ', 1), "]"], ["z"]),
    ([("a", 1)], [("a", 1 / 4), "b", ("a", 1 / 4)]),
    ([("a\\\\", 1)], [("a\\", 1 / 4), "b"]),
    ([("a=1\n", 1)], ["a[99999]"]),
]


def random_cases(count: int, seed: int) -> Iterator[Case]:
    rng = random.Random(seed)

    def pieces(most: int) -> str:
        return "".join(rng.choices(PIECES, k=rng.randint(0, most)))

    for _ in range(count):
        first = pieces(3)
        name: Text = [(first, 1 / 4), pieces(2)] if rng.random() < 0.5 else [pieces(2)]
        yield [rng.choice(STARTS), (first, 1 / 2), (pieces(3), 1 / 2)], name


def as_sql(text: Text, size: int) -> str:
    """The text depends on the row's number `i`, so that DuckDB calls a function for every row."""

    def part(piece: str, share: float | None = None) -> str:
        literal = f"decode(unhex('{piece.encode().hex()}'))"
        if share is None:
            return literal
        return f"repeat({literal}, {int(size * share) // max(len(piece.encode()), 1)} + i % 2)"

    return " || ".join(part(each) if isinstance(each, str) else part(*each) for each in text)


def seconds(client: McpClient, call: str, case: Case, events: int) -> float:
    raw, name = (as_sql(text, TOTAL_BYTES // events) for text in case)
    rows = f"SELECT {raw} AS raw, {name} AS name FROM range({events}) numbers(i)"
    started = time.perf_counter()
    try:
        client.query(f"SELECT count({call}) FROM ({rows})")
    except ToolError as refusal:
        if refusal.error["code"] != "query_timeout":
            raise
    return time.perf_counter() - started


def is_superlinear(client: McpClient, call: str, case: Case) -> bool:
    allowed = ALLOWED_RATIO * min(seconds(client, call, case, SMALL_EVENTS) for _ in range(2))
    return all(seconds(client, call, case, 1) > allowed for _ in range(ATTEMPTS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=Path, default=ROOT / "target/release/livefire-mcp")
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=6)
    arguments = parser.parse_args()
    cases = [*KNOWN_TO_SLOW_PARSERS, *random_cases(arguments.cases, arguments.seed)]
    failures = 0
    with (
        tempfile.TemporaryDirectory() as ledger,
        McpClient([arguments.server, "--demo", "--ledger-dir", ledger]) as client,
    ):
        if not is_superlinear(client, QUADRATIC, ([("a", 1)], [""])):
            sys.exit("The check did not notice quadratic work, so it would prove nothing here.")
        for case in cases:
            for call in FUNCTIONS:
                if is_superlinear(client, call, case):
                    failures += 1
                    print(f"Slower than linear: {call} on {case!a}")
    print(f"{failures} of {len(cases) * len(FUNCTIONS)} calls were slower than linear.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
