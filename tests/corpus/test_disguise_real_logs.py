"""A disguise leaves real logs the same to hunt in, and none of their names that it does not report."""

import json

import pytest

from support.disguising import Disguised
from support.programs import Programs


@pytest.fixture(scope="module")
def copy(corpus, tmp_path_factory):
    programs = Programs(tmp_path_factory.mktemp("disguised"))
    key = ["--answers", corpus / "attacks.json"]
    yield Disguised(programs, corpus / "public-logs", programs.home / "copy", *key)
    programs.close()


def test_times_keep_their_differences_and_json_stays_json(copy):
    copy.check_events()


def test_the_views_count_the_same(copy):
    assert copy.view_counts(copy.root) == copy.view_counts(copy.original)


def test_no_name_is_left_but_those_reported(copy):
    assert copy.names_left() == set()


def test_no_event_still_has_its_date(copy):
    spellings = ["%Y-%m-%d", "%m/%d/%Y", "%d/%b/%Y", "%b %d ", "%Y/%m/%d"]
    dates = [f"strftime(a.event_date, '{it}')" for it in spellings]
    has_date = " OR ".join(f"contains({{0}}.raw, {it})" for it in dates)
    has_date += " OR contains({0}.raw, floor(epoch(a.event_time))::BIGINT || '.')"
    (before,), (after,) = (copy.pairs("count(*)", has_date.format(it))[0] for it in "ab")
    assert before > 0.95 * copy.reply["rows"] and after == 0


def test_the_key_follows_and_a_perfect_hunt_scores_in_full(copy, corpus):
    copy.check_key(json.loads((corpus / "attacks.json").read_text()))
    marks = copy.perfect_score()
    assert (marks["recall"], marks["precision"]) == (1, 1)
