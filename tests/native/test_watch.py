"""`livefire-data watch`, and how a command finds its hunt."""

import contextlib
import subprocess
import threading

import pytest

from support.hunter import BUCKET_QUERY, Hunter
from support.hunts import ledger_of
from support.programs import CLI, flag


@contextlib.contextmanager
def watching(programs, *options):
    command = [CLI, "watch", *options]
    with subprocess.Popen(command, env=programs.env(), stdout=subprocess.PIPE, text=True) as watch:
        # A line that never comes fails the test, and does not hang it.
        timer = threading.Timer(120, watch.kill)
        timer.start()
        try:
            yield watch
        finally:
            timer.cancel()
            watch.kill()


def line_with(watch, text):
    return next(line for line in watch.stdout if text in line)


def test_each_record_is_shown_as_it_arrives_until_the_seal(livefire):
    lead = Hunter(livefire, "h", "cloud")
    answer = lead.query(BUCKET_QUERY, purpose="Is a bucket\npublic?")
    with watching(livefire) as watch:
        assert "(lead " in line_with(watch, "query-000001 (1 row): Is a bucket public?")
        assert BUCKET_QUERY in watch.stdout.readline()
        lead.flag(answer, title="Open \x1b[2J bucket", values=["invented"])
        assert r"FLAG flag-000001 (high): Open \u{1b}[2J bucket" in line_with(watch, "FLAG")
        assert "cites query-000001, 1 ungrounded value" in watch.stdout.readline()
        lead.client.refusal("sql_query", {"statement": "FROM logs", "purpose": "What else?"})
        assert " cloud " in line_with(watch, "ERROR relation_not_exposed: What else?")
        head = lead.seal()
        line_with(watch, "SEALED: 1 accepted, 0 merged, 0 rejected")
        assert head in watch.stdout.read() and watch.wait() == 0
    assert "SEALED" in livefire.run("watch", "--latest").stdout


@pytest.mark.parametrize("options", [[], ["--hunt-id=next"]])
def test_a_hunt_that_has_not_begun_is_waited_for(livefire, options):
    Hunter(livefire, "over").seal()
    with watching(livefire, *options) as watch:
        assert watch.stdout.readline().startswith("Waiting for")
        Hunter(livefire, "next").seal()
        shown = watch.stdout.read()
        assert "== Hunt next" in shown and "Hunt over" not in shown and watch.wait() == 0


def test_a_new_hunt_is_followed_after_an_abandoned_one(livefire):
    livefire.data("info", "--hunt-id=abandoned")
    with watching(livefire) as watch:
        line_with(watch, "== Hunt abandoned")
        Hunter(livefire, "new").seal()
        assert "== Hunt new" in watch.stdout.read() and watch.wait() == 0


@pytest.mark.parametrize("damage", ["removed", "repeated"])
def test_a_damaged_ledger_ends_it(livefire, damage):
    livefire.data("info", "--hunt-id=h")
    path = ledger_of(livefire, "h")
    with watching(livefire, "--hunt-id=h") as watch:
        line_with(watch, "opened")
        if damage == "removed":
            path.unlink()
        else:
            with path.open("ab") as ledger:
                ledger.write(path.read_bytes())
        assert "ledger_broken" in watch.stdout.read() and watch.wait() == 1


def test_every_reader_takes_a_prefix_or_the_latest(livefire, tmp_path):
    for name in "run-10", "session-0ad6":
        hunter = Hunter(livefire, name)
        hunter.flag(hunter.query(BUCKET_QUERY))
    # A copy changes a file's own time, and not the hunt's.
    ledger_of(livefire, "run-10").touch()
    for number, choice in enumerate(["--latest", "--hunt-id=sess"]):
        for command in (
            ["verify"],
            ["list-flags"],
            ["report", "--out", tmp_path / "report.md"],
            ["score", "--answers", livefire.dataset / "attacks.json"],
            ["review", "flag-000001", "--reviewer=a", "--verdict=confirmed", "--note=b"],
            ["bundle", "--out", tmp_path / f"bundle-{number}"],
        ):
            done = livefire.run(*command, choice)
            assert '"hunt_id":"session-0ad6"' in done.stdout and done.returncode == 0
            assert "Using the hunt session-0ad6." in done.stderr


def test_a_whole_name_wins_and_a_doubtful_one_is_refused(livefire):
    assert livefire.refusal("verify", "--latest")["code"] == "hunt_not_found"
    for name in "run-1", "run-10":
        livefire.data("info", "--hunt-id", name)
    assert livefire.data("verify", "--hunt-id=run-1")["hunt_id"] == "run-1"
    refusal = livefire.refusal("verify", "--hunt-id=run")
    assert refusal["code"] == "hunt_ambiguous" and "run-1, run-10" in refusal["message"]
    assert livefire.run("--hunt-id=run-1", "verify", "--latest").returncode == 2
    ledger_of(livefire, "damaged").write_text("not a record\n")
    assert "damaged" in livefire.refusal("verify", "--latest")["message"]


def test_an_agent_is_never_led_into_a_hunt_with_a_longer_name(livefire):
    livefire.data("query", "--hunt-id=run-10", "--statement=SELECT 1")
    for arguments, env in (["--hunt-id=run-1"], {}), ([], {"LIVEFIRE_HUNT_ID": "run-1"}):
        assert livefire.refusal(*arguments, "list-flags", env=env)["code"] == "hunt_not_found"
    livefire.refusal("submit-flag", "--hunt-id=run-1", stdin=flag(["query-000001"]))
    assert len(livefire.records("run-10")) == 2
