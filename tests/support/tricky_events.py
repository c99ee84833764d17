"""Seeded events that are hard to index, and seeded statements about them.

Each event holds a few rare words, often in a disguise that a search has to see through.
"""

import json
import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

SEED = int(os.environ.get("LIVEFIRE_TEST_SEED", "1"))
STATEMENTS = int(os.environ.get("LIVEFIRE_TEST_STATEMENTS", "200"))
START = datetime(2024, 2, 28, 20, tzinfo=UTC)
FILES = 4
KEYS = ["user", "Image", "EventID", "a.b", "né", "cmd line"]
ODD_WORDS = [
    *["Kerberos", "mimikatz", "İstanbul", "straße", "ΣΊΣΥΦΟΣ", "Пароль", "管理员账户", "😀smile"],
    *[
        r"C:\new\x64\Run",
        "50%_off",
        "it's",
        '"quoted"',
        "a<b>&c",
        "two\nlines",
        "tab\tbed",
        "x/y/z",
    ],
    *["192.0.2.5", "192.0.2.51", "2001:db8::1", "www.example.org", "nul\0byte", " ", ""],
]
NUMBERS = ["1", "10", "4624", "-7", "-0", "1e2", "100.0", "1.50", "0.0000001", "1" * 25, "true"]
AS_READ = ["0", "100", "100.0", "1.5", "1e-7", "00.0", "false"]
CASE_TWINS = {"k": "\u212a", "i": "\u0130", "s": "\u017f", "I": "\u0131"}


def write_dataset(root, tables, copies=1):
    """An open-bots directory with a file for each table, and copies of it."""
    for number, table in enumerate(tables):
        path = root / f"parquet/events/event_date=2024-03-{number + 1:02}/part-0.parquet"
        path.parent.mkdir(parents=True)
        pq.write_table(table, path)
        for copy in range(1, copies):
            shutil.copy(path, path.with_stem(f"part-{copy}"))
    rows = copies * sum(map(len, tables))
    valid = dict.fromkeys(["row_count_valid", "sha256_valid", "event_addresses_unique"], True)
    (root / "manifests").mkdir()
    (root / "manifests/validation.json").write_text(json.dumps({"rows": rows, **valid}))
    summary = {"status": "PASS", "rows": rows, "parquet_files": copies * len(tables)}
    (root / "manifests/parquet.json").write_text(json.dumps(summary))
    return root


def quote(text):
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def byte_escapes(text):
    return "".join(f"\\x{byte:02X}" for byte in text.encode())


def as_nginx(text):
    return "".join(c if " " <= c <= "~" and c not in '"\\' else byte_escapes(c) for c in text)


class Tricky:
    def __init__(self, seed, rows):
        self.rng = random.Random(seed)
        self.rows = rows
        letters = "abiknsuK019.-_ "
        made_up = (
            "".join(self.rng.choices(letters, k=self.rng.randint(4, 12))) for _ in range(150)
        )
        self.words = [*ODD_WORDS, *made_up]

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def word(self):
        word = self.rng.choice(self.words)
        return self.pick(word, word, word, word.upper(), word.lower())

    # The events.

    def written(self, escape, hide):
        """A word as a log writer escapes it, now and then with characters hidden."""
        if not self.chance(0.1):
            return escape(self.word())
        twin = self.chance(0.5)
        return "".join(
            escape(c) if self.chance(0.7) else escape(CASE_TWINS.get(c, c)) if twin else hide(c)
            for c in self.word()
        )

    def json_text(self):
        def escape(text):
            return json.dumps(text, ensure_ascii=self.chance(0.5))[1:-1]

        def hide(character):
            return f"\\u{ord(character):04x}" if character <= "\uffff" else character

        if self.chance(0.1):
            # A log shipper wraps a web server's line in JSON.
            return json.dumps(self.written(as_nginx, byte_escapes))
        return f'"{self.written(escape, hide)}"'

    def json_value(self, depth):
        kind = self.rng.random()
        if kind < 0.6 or depth == 2:
            return self.json_text()
        if kind < 0.8:
            return self.pick(*NUMBERS, "null")
        if kind < 0.9:
            return self.json_object(depth + 1)
        return self.pick(json.dumps(self.json_object(depth + 1)), f"[{self.json_value(depth + 1)}]")

    def json_object(self, depth=0):
        keys = self.rng.choices(KEYS, k=self.rng.randint(0, 3))
        colon = self.pick(":", ": ")
        members = (json.dumps(key) + colon + self.json_value(depth) for key in keys)
        return "{" + ",".join(members) + "}"

    def event(self):
        """A sourcetype and its text."""
        kind = self.pick("json", "json", "json", "xml", "kv", "access_combined", "windows", "odd")
        if kind == "json" and self.chance(0.02):
            lenient = f'{{"user":{self.json_text()},}}', '{"user":NaN}', f"[{self.json_text()}]"
            return kind, self.pick(*lenient)
        if kind == "json":
            return kind, self.json_object()
        if kind == "xml":

            def escape(text):
                return text.replace("&", "&amp;").replace("<", "&lt;")

            value = self.written(escape, lambda c: self.pick(f"&#{ord(c)};", f"&#x{ord(c):x};"))
            return kind, f"<Event><EventData><Data Name='user'>{value}</Data></EventData></Event>"
        value = self.written(self.pick(str, as_nginx), byte_escapes)
        if self.chance(0.05):
            # A web server logs a request's JSON body.
            value = as_nginx(self.json_text())
        if kind == "access_combined":
            return kind, f'192.0.2.9 - {value} [01/Mar/2024:00:00:00 +0000] "GET / HTTP/1.1" 200 1'
        if kind == "windows":
            return kind, f"LogName=Security\nEventCode=4624\nMessage=x\n\tuser:\t{value}\n"
        if kind == "kv":
            return kind, f'<34>Mar  1 00:00:00 web01 app: user="{value}" note={self.word()}'
        return self.pick("Odd", "\u212aelvin", None), self.pick(value, None, value * 40)

    def row(self, number):
        sourcetype, raw = self.event()
        # Many sourcetypes make many small blocks and segments out of few rows.
        if sourcetype and number < 0.6 * self.rows and self.chance(0.85):
            sourcetype += f":{number}"
        data = None if raw is None else raw.encode()
        odd_host = raw if number < 1000 else self.word()
        late = timedelta(hours=self.rng.randint(-30, 30) if self.chance(0.0005) else 0)
        return {
            "event_address": f"{number // 1000}:{number}",
            "row_id": number,
            "event_time": None if self.chance(0.01) else self.time(number) + late,
            "host": self.pick("web01", "WEB02", "dc01.example.org", "\u212aiosk", None, odd_host),
            "sourcetype": sourcetype,
            "raw": raw,
            "raw_bytes": self.pick(*[data] * 8, b"\xff\0" * self.rng.randint(0, 99), None),
            "port": self.pick(-1, 22, 443, None),
        }

    def time(self, number):
        return START + timedelta(seconds=number // 3 * 30)

    def write(self, root):
        table = pa.Table.from_pylist([self.row(number) for number in range(self.rows)])
        size = -(-self.rows // FILES)
        return write_dataset(root, [table.slice(at, size) for at in range(0, self.rows, size)])

    # The statements.

    def term(self):
        word = self.pick(self.word(), self.word(), self.word(), self.pick(*NUMBERS, *AS_READ))
        start = self.pick(0, 0, 0, 1, 2)
        return word[start : self.pick(None, None, None, -1)]

    def text_reading(self):
        return self.pick(
            *["raw"] * 6,
            *["lower(raw)", "upper(raw)", "upper(lower(raw))", "substring(raw, 3, 30)", "host"],
            *["split_part(raw, '\"', 4)", "string_split(raw, '\"')[4]", "lower(host)"],
            *["regexp_extract(raw, 'user\\W+(\\w+)', 1)", "replace(raw, 'a', 'k')", "raw || 'kat'"],
            *["field(raw, 'user')"] * 3,
            *["field(raw, 'user.user')", "field(raw, 'severity')", "coalesce(raw, 'mimikatz')"],
        )

    def json_reading(self):
        key, inner = self.pick(*KEYS), self.pick(*KEYS)
        path = self.pick(*[key] * 5, f'$."{key}"."{inner}"', f'$."{key}"[0]', "$.user", "$[0]", "")
        value = self.pick(
            *[f"(raw->>'{path}')"] * 3,
            f"json_extract_string(raw::JSON, '{path}')",
            f"((raw->'{path}')->>'{self.pick(inner, '$', '$[0]')}')",
            f"coalesce(raw->>'{path}', '')",
        )
        return self.pick(
            *[value] * 6, f"lower({value})", f"left({value}, 4)", f"(raw->'{path}')::VARCHAR"
        )

    def pattern(self):
        term = "".join("_" if self.chance(0.05) else c for c in self.term())
        return quote(
            self.pick(*[f"%{term}%"] * 4, f"{term}%", f"%{term}", f"%{term}%{self.term()}%")
        )

    def regex(self):
        def literal():
            return "".join("\\" + c if c in ".\\" else c for c in self.term())

        a, b = literal(), literal()
        body = self.pick(a, f"{a}|{b}", f"({a})?{b}", f"{a}.*{b}", f"(?:{a}|x*){b}", f"({a})+\\b")
        return quote(self.pick("", "(?i)") + body) + self.pick("", "", ", 'i'", ", 'l'")

    def text_test(self, value):
        terms = [quote(self.term()) for _ in range(3)]
        negation = self.pick("", "", "", "NOT ")
        return self.pick(
            f"{value} {negation}LIKE {self.pattern()}",
            f"{value} {negation}ILIKE {self.pattern()}",
            f"{value} ILIKE {self.pattern()}",
            f"{value} {self.pick('LIKE', 'ILIKE')} {self.pattern()} ESCAPE '{self.pick(*'_k.')}'",
            f"instr({value}, {terms[0]}) {self.pick('> 0', '= 0', '>= 1', '<> 0', '> 1')}",
            f"{self.pick('contains', 'starts_with', 'ends_with')}({value}, {terms[0]})",
            f"regexp_matches({value}, {self.regex()})",
            *[f"has_text({value}, {terms[0]})"] * 2,
            f"{value} {self.pick('=', '=', '=', '<>', '>=', 'IS DISTINCT FROM')} {terms[0]}",
            f"{value} {negation}IN ({', '.join(terms)}{self.pick('', '', ', NULL')})",
            f"{value} {self.pick('IS NULL', 'IS NOT NULL')}",
        )

    def other_test(self):
        number = self.rng.randrange(self.rows)
        time, later = (quote(str(self.time(at))) for at in (number, number + 900))
        compare = self.pick("=", "<", "<=", ">", ">=", "<>")
        return self.pick(
            f"row_id {compare} {number}",
            f"{number}.5 {compare} row_id",
            f"row_id IN ({number}, {number + 1}, 7)",
            f"row_id > {number} AND row_id < {number + 5}",
            f"event_time {compare} {time}",
            f"event_time {self.pick('', 'NOT ')}BETWEEN {time} AND {later}",
            f"event_time::DATE {compare} '{self.time(number).date()}'",
            f"event_date {compare} '2024-03-02'",
            f"port {compare} 22",
            f"event_address = '{number // 1000}:{number}'",
            f"event_address LIKE '{number // 1000}:%'",
            f"length(raw) {compare} {self.pick(0, 12, 200)}",
            "octet_length(raw_bytes) > 190",
            f"host {self.pick('=', '<>', 'ILIKE')} {quote(self.pick('web02', 'kiosk', 'web01', ''))}",
            f"sourcetype {self.pick('=', '<>', 'LIKE', 'ILIKE')} {self.pick(*self.SOURCETYPES)}",
            f"regexp_matches(sourcetype, '(?i)kelv|xml{self.pick('', ':1')}')",
            f"sourcetype {self.pick('', 'NOT ')}IN ('xml', 'kv')",
            "raw COLLATE NOACCENT LIKE '%istanbul%'",
        )

    SOURCETYPES = ("'json'", "'json%'", "'odd'", "'kelvin%'", "'%:1_'", "'xml'")

    def test(self, is_json, depth=0):
        kind = self.rng.random() + depth * 0.2
        if kind < 0.1:
            return f"NOT ({self.test(is_json, depth + 1)})"
        if kind < 0.45:
            left, right = self.test(is_json, depth + 1), self.test(is_json, depth + 1)
            return f"({left} {self.pick('AND', 'OR')} {right})"
        if self.chance(0.25):
            return self.other_test()
        return self.text_test(self.json_reading() if is_json else self.text_reading())

    def where(self):
        if self.chance(0.6):
            return self.test(is_json=False)
        guard = self.pick(
            "sourcetype LIKE 'json%'", "sourcetype LIKE 'json%'", "sourcetype = 'json'"
        )
        parts = [guard, f"({self.test(is_json=True)})"]
        return " AND ".join(self.pick(parts, parts[::-1]))

    def statement(self):
        """A statement whose rows, and their order, are fixed."""
        a, b = self.where(), self.where()
        members = f"{self.json_reading()}, {self.json_reading()}"
        only_json = f"sourcetype LIKE 'json%' AND {self.pick('true', self.test(is_json=True))}"
        digest = "count(*), sum(hash(row_id, raw))"
        order = self.pick("event_time", "event_time DESC", "row_id DESC", "event_time NULLS FIRST")
        limit = self.pick("LIMIT 7", "LIMIT 90 OFFSET 20", "")
        join = self.pick("JOIN", "LEFT JOIN", "FULL JOIN", "ANTI JOIN")
        return self.pick(
            *[f"SELECT {digest} FROM events WHERE {a}"] * 8,
            *[f"SELECT count(*), sum(hash(row_id, {members})) FROM events WHERE {only_json}"] * 3,
            f"SELECT count(*), sum(row_id) FROM events WHERE {a}",
            f"SELECT count(*), sum(hash(e)), max(raw) FROM events e WHERE {a}",
            f"SELECT * FROM events WHERE {a} {limit}",
            f"SELECT row_id, raw FROM events WHERE {a} ORDER BY {order}, 1 {limit}",
            f"SELECT -row_id AS row_id, raw FROM events WHERE {a} ORDER BY row_id {limit}",
            f"SELECT {digest} FROM (FROM events WHERE {a} UNION ALL FROM events WHERE {b})",
            f"SELECT {digest} FROM (FROM events WHERE {a} EXCEPT FROM events WHERE {b})",
            f"SELECT {digest} FROM (FROM events LIMIT 9000) WHERE {a}",
            f"""SELECT {digest} FROM events WHERE {a}
                AND port {self.pick("", "NOT ")}IN (SELECT port FROM events WHERE {b})""",
            f"""SELECT count(*), sum(hash(x.raw)) FROM (SELECT row_id % 5000 AS k, raw FROM events
                WHERE {a}) x {join} (SELECT row_id % 5000 AS k FROM events WHERE {b}) y USING (k)""",
            f"""WITH e AS {self.pick("", "MATERIALIZED", "NOT MATERIALIZED")} (FROM events WHERE {a})
                SELECT {digest} FROM e UNION ALL SELECT {digest} FROM e WHERE {self.test(False)}
                ORDER BY ALL {limit.partition(" OFFSET")[0]}""",
            f"""SELECT {digest} FROM (FROM events WHERE {a}
                QUALIFY count(*) OVER (PARTITION BY host) > 1)""",
        )
