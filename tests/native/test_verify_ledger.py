"""`verify` catches an edited, removed, reordered or forged record, and names it."""

import pytest

from support.datasets import TinyDataset
from support.forger import relink, rewrite
from support.programs import ENDLESS_QUERY, Programs, flag

EVIDENCE = "SELECT event_address, host, raw, 'made-up' FROM events ORDER BY row_id LIMIT 3"
OPENED, CITED, UNCITED, REFUSED, FLAG, SEAL = range(6)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A sealed hunt's programs, and its head."""
    folder = tmp_path_factory.mktemp("verify")
    programs = Programs(folder / "home", TinyDataset(folder / "output").root)
    with programs.serve("--hunt-id", "h") as client:
        cited = client.query(EVIDENCE)["query_id"]
        client.query("SELECT count(*) FROM events")
        client.refusal("sql_query", {"statement": "DROP VIEW events"})
        values = ["web01", "made-up", "event 2203"]
        indicators = [{"kind": "text", "value": value} for value in values]
        client.call(
            "submit_flag", flag([cited], indicators=indicators, event_addresses=["20:2000"])
        )
        decision = {"flag_id": "flag-000001", "disposition": "accepted", "reason": "Seen."}
        seal = client.call("finalize_flags", {"client_request_id": "1", "decisions": [decision]})
    return programs, seal["ledger_head_sha256"]


class Hunt:
    """A copy of the original ledger."""

    def __init__(self, programs, original):
        source, self.head = original
        programs.dataset = source.dataset
        programs.ledger_dir.mkdir()
        self.programs, self.path = programs, programs.ledger_dir / "h.jsonl"
        self.lines = (source.ledger_dir / "h.jsonl").read_bytes().splitlines(keepends=True)
        self.save()

    def save(self):
        self.path.write_bytes(b"".join(self.lines))

    def forge(self, edit):
        return rewrite(self.programs, "h", edit)

    def verify(self, *options, exits=0):
        return self.programs.data("verify", "--hunt-id", "h", *options, exits=exits)

    def assert_fails(self, code, mention, *options):
        error = self.verify(*options, exits=1)["error"]
        assert error["code"] == code, error
        assert mention in error["message"]


@pytest.fixture
def hunt(programs, original):
    return Hunt(programs, original)


def test_an_honest_hunt_passes_and_is_left_alone(hunt):
    cited = hunt.verify("--strict", "--head", hunt.head.upper())
    assert cited["verified"] is True
    assert (cited["ledger_state"], cited["ledger_head_sha256"]) == ("sealed", hunt.head)
    assert cited["queries"] == [{"query_id": "query-000001", "record": 2, "verdict": "identical"}]
    assert (cited["queries_not_rerun"], cited["flags_checked"], cited["flag_problems"]) == (
        1,
        1,
        [],
    )
    assert hunt.verify("--all")["verdicts"]["identical"] == 2
    assert hunt.path.read_bytes() == b"".join(hunt.lines)


def test_the_forger_leaves_no_trace_of_its_own(hunt):
    assert hunt.forge(lambda records: None) == hunt.head


def test_an_open_hunt_with_a_torn_last_line_passes(hunt):
    hunt.lines[SEAL] = hunt.lines[SEAL][:40]
    hunt.save()
    verified = hunt.verify()
    assert (verified["ledger_state"], verified["torn_tail_bytes"]) == ("open", 41)


def test_an_edited_record_is_caught(hunt):
    hunt.lines[CITED] = hunt.lines[CITED].replace(b"web01", b"web02")
    hunt.save()
    hunt.assert_fails("ledger_broken", "record 2")


def test_a_removed_record_is_caught(hunt):
    del hunt.lines[REFUSED]
    hunt.save()
    hunt.assert_fails("ledger_broken", "record 4")


def test_reordered_records_are_caught(hunt):
    hunt.lines[CITED], hunt.lines[UNCITED] = hunt.lines[UNCITED], hunt.lines[CITED]
    hunt.save()
    hunt.assert_fails("ledger_broken", "record 3")


@pytest.mark.parametrize(
    "edit",
    [
        lambda records: records.pop(),
        lambda records: records.pop(REFUSED),
        lambda records: records[FLAG].update(severity="low"),
        lambda records: records[SEAL]["decisions"][0].update(disposition="rejected"),
    ],
    ids=["cut-short", "failed-query-removed", "flag-reworded", "decision-changed"],
)
def test_only_a_head_kept_elsewhere_shows_a_rewritten_opinion(hunt, edit):
    new_head = hunt.forge(edit)
    assert hunt.verify()["verified"]
    hunt.assert_fails("head_mismatch", new_head, "--head", hunt.head)


@pytest.mark.parametrize(
    ("edit", "mention"),
    [
        (lambda records: records[FLAG]["query_references"][0].update(row_count=9), "flag-000001"),
        (lambda records: records[FLAG].update(query_ids=["query-000009"]), "flag-000001"),
        (lambda records: records[SEAL].update(decisions=[]), "record 6"),
        (lambda records: records.pop(CITED), "record 2"),
        (lambda records: records.append(dict(records[REFUSED])), "record 7"),
    ],
    ids=["copied-reference", "citation", "undecided-flag", "query-removed", "after-the-seal"],
)
def test_a_relinked_ledger_must_still_keep_the_rules(hunt, edit, mention):
    records = hunt.programs.records("h")
    edit(records)
    relink(hunt.programs, "h", records)
    hunt.assert_fails("ledger_broken", mention)


def test_rows_must_match_their_digest_even_where_they_are_not_rerun(hunt):
    records = hunt.programs.records("h")
    records[UNCITED]["rows"] = [[0]]
    relink(hunt.programs, "h", records)
    hunt.assert_fails("replay_differs", "record 3 (query-000002)")


def test_a_forged_row_is_caught_though_every_digest_was_recomputed(hunt):
    head = hunt.forge(lambda records: records[CITED]["rows"][1].__setitem__(2, "mimikatz"))
    hunt.assert_fails("replay_differs", "record 2 (query-000001)", "--head", head)


def test_an_uncited_query_is_rerun_only_with_all(hunt):
    hunt.forge(lambda records: records[UNCITED].update(rows=[[0]]))
    assert hunt.verify()["verified"]
    hunt.assert_fails("replay_differs", "query-000002", "--all")


@pytest.mark.parametrize(
    ("grounded", "in_rows", "not_in_rows", "wrong"),
    [
        (["web01", "made-up"], [], ["event 2203"], "made-up"),
        (["web01", "event 2203"], ["made-up"], [], "event 2203"),
        ([], ["made-up", "web01"], ["event 2203"], "web01"),
        ([], ["made-up"], ["event 2203", "web01"], "web01"),
    ],
)
def test_a_forged_grounding_is_caught(hunt, grounded, in_rows, not_in_rows, wrong):
    ungrounded = [{"value": value, "reason": "from_statement"} for value in in_rows]
    ungrounded += [{"value": value, "reason": "not_in_cited_rows"} for value in not_in_rows]
    indicators = {"grounded": grounded, "ungrounded": ungrounded}
    hunt.forge(lambda records: records[FLAG]["grounding"].update(indicators=indicators))
    hunt.assert_fails("replay_differs", "record 5 (flag-000001)")
    assert wrong in hunt.verify(exits=1)["flag_problems"][0]["reason"]


def test_a_forged_address_is_caught(hunt):
    def edit(records):
        records[FLAG]["event_addresses"] = ["22:2203"]
        records[FLAG]["grounding"]["event_addresses"]["grounded"] = ["22:2203"]

    hunt.forge(edit)
    hunt.assert_fails("replay_differs", "22:2203")


def test_another_dataset_is_refused(hunt, tmp_path):
    other = TinyDataset(tmp_path / "other", host="web02")
    hunt.assert_fails("dataset_mismatch", other.sha256(), "--output-root", other.root)


def test_a_missing_or_empty_ledger_is_refused(hunt):
    hunt.path.write_text("")
    hunt.assert_fails("ledger_empty", "no record")
    hunt.path.unlink()
    hunt.assert_fails("hunt_not_found", "h.jsonl")


def test_a_strangers_statement_meets_the_policy(hunt, tmp_path):
    target = tmp_path / "written"
    statement = f"WITH d AS (COPY (SELECT 1) TO '{target}') FROM d"
    hunt.forge(lambda records: records[UNCITED].update(statement=statement))
    hunt.assert_fails("replay_differs", "COPY is not allowed", "--all")
    assert not target.exists()


def test_a_strangers_statement_meets_our_limits_and_strict_minds(hunt):
    def edit(records):
        records[UNCITED]["statement"] = ENDLESS_QUERY
        records[UNCITED]["settings"].update(query_timeout_seconds=600_000, memory_limit="1TB")

    hunt.forge(edit)
    options = ("--all", "--query-timeout-seconds", 2)
    verdict = hunt.verify(*options)["queries"][1]
    assert verdict["verdict"] == "unverifiable"
    assert "timeout" in verdict["reason"]
    hunt.assert_fails("replay_unverifiable", "unverifiable", "--strict", *options)
