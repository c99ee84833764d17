"""`livefire-data report`: what the page, the Markdown and the spreadsheet say, and how safely."""

import base64
import csv
import hashlib
import io

import pytest
from markdown_it import MarkdownIt

from support.forger import rewrite
from support.handover import review
from support.hunter import BUCKET_QUERY, Hunter, edit_ledger
from support.page import Page
from support.programs import Programs

HOSTILE = (
    "=cmd|' /C calc'!A0 </title></style></pre></svg><script>alert(1)</script>"
    '"><img src=//evil.example/a onerror=alert(1)> ![x](https://evil.example/b) &lt; `` ` |'
    "\n\n# heading\n```\n[y]: //evil.example/c\n<iframe> \u202egnp.exe \x1b[2J"
)
SHOWN = "</svg><script>alert(1)</script>"


def report(programs, extension="html", *options, exits=0):
    out = programs.home / f"new folder/report.{extension}"
    written = programs.data("report", "--hunt-id", "h", "--out", out, *options, exits=exits)
    assert written["report_path"] == str(out)
    return written, out.read_bytes().decode()


def page(programs, *options, exits=0):
    written, markup = report(programs, "html", *options, exits=exits)
    return written, Page(markup)


@pytest.fixture(scope="module")
def hunted(tmp_path_factory, demo_dataset):
    """A sealed hunt with a little of everything."""
    programs = Programs(tmp_path_factory.mktemp("hunted"), demo_dataset)
    lead, web = Hunter(programs, "h"), Hunter(programs, "h", "web")
    lead.query("SELECT sourcetype, count(*) FROM events GROUP BY ALL")
    bucket = lead.query(BUCKET_QUERY)
    shell = web.query("SELECT event_address, raw FROM events WHERE raw LIKE '%thumb_cache%'")
    counted = web.query("SELECT count(*), random() FROM events WHERE sourcetype LIKE 'bro%'")
    web.flag(counted, title="Undated", severity="high", confidence=99, hunt_scope="lookups")
    web.flag(shell, title="Shell", severity="high", values=["thumb_cache.php", "invented.php"])
    address = bucket["rows"][0][0]
    first = lead.flag(bucket, title="Bucket", severity="critical", event_addresses=[address])
    twin = web.flag(bucket, title="Bucket again", values=["AllUsers"])
    noise = web.flag(shell, title="Mere noise", values=["python-requests"])
    lead.query("SELECT 1 WHERE false", purpose="Was root used?")
    lead.query("FROM range(777)")
    lead.client.refusal("sql_query", {"statement": "FROM read_text('secrets')"})
    programs.head = lead.seal(rejected=[noise], merged={twin: first}, reason="The lead's word.")
    programs.close()
    return programs


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, demo_dataset):
    """A hunt with hostile text in every place where an agent or a log can put it."""
    programs = Programs(tmp_path_factory.mktemp("hostile"), demo_dataset)
    meta = {"threadId": HOSTILE[:150], "x-codex-turn-metadata": {"model": HOSTILE[:150]}}
    lead, literal = Hunter(programs, "h", meta=meta), HOSTILE.replace("'", "''")
    alias = HOSTILE.replace('"', '""')
    answer = lead.query(
        f"SELECT event_address, raw, '{literal}' AS \"{alias}\", ['{literal}'] FROM events "
        "WHERE raw LIKE '%<script>%'",
        purpose=HOSTILE,
    )
    lead.query(f"SELECT '{literal}' WHERE false", purpose=HOSTILE)
    lead.client.refusal("sql_query", {"statement": f'FROM "{alias}"', "purpose": HOSTILE})
    prose = ("title", "summary", "evidence_summary", "alternative_explanation")
    texts = dict.fromkeys(prose, HOSTILE) | {"agent_label": HOSTILE[:60], "hunt_scope": SHOWN}
    values = [HOSTILE, "<script>", "@SUM(1)", "+1", "-2", "a;=3"]
    addresses = [answer["rows"][0][0], HOSTILE]
    flags = [lead.flag(answer, values=values, event_addresses=addresses, **texts) for _ in range(3)]
    lead.seal(rejected=[flags[2]], merged={flags[1]: flags[0]}, reason=HOSTILE, summary=HOSTILE)
    review(programs, flags[0], "disputed", reviewer=HOSTILE[:150], note=HOSTILE)
    programs.close()
    return programs


def test_the_page_tells_the_whole_hunt(hunted):
    written, shown = page(hunted)
    assert (written["findings"], written["replay"], written["warnings"]) == (3, "passed", [])

    summary = shown.text("summary")
    assert "The lead accepted 3 findings: 1 critical, 2 high." in summary
    assert summary.index("Bucket") < summary.index("Undated") < summary.index("Shell")
    assert "2 identical, 1 unverifiable" in summary

    findings = shown.text("findings")
    for expected in (
        '"eventName":"PutBucketAcl"',
        "1 event address grounded",
        "invented.php value ungrounded: not in the cited rows",
        "replay identical",
        "replay unverifiable",
        "Benign reading The bucket may serve a public site.",
        "Also reported as flag-000004 (web)",
    ):
        assert expected in findings
    assert "Mere noise" not in summary + findings
    assert shown.text("audit").count(BUCKET_QUERY) == 1

    leads = shown.text("leads")
    assert leads.index("Bucket again") < leads.index("Rejected") < leads.index("Mere noise")
    queries = shown.text("queries")
    order = ["Failed Query", "read_text", "Empty", "Was root used?", "Truncated", "range(777)"]
    assert sorted(order, key=queries.index) == order
    assert "Gates All passed" in shown.text("digests")
    assert hunted.head in shown.text("digests")
    assert hunted.data("info")["dataset_sha256"] in shown.text("digests")


def test_the_timeline_takes_its_times_from_the_dataset(hunted):
    _, shown = page(hunted)
    timeline = shown.text("timeline")
    assert timeline.index("Shell: 6 events, 10 Mar 2026, 02:41") < timeline.index("Bucket: 1 event")
    assert "no known time: no. 2" in timeline
    assert shown.count("circle") >= 2


def test_counting_a_sourcetype_among_all_is_not_looking_at_it(hunted):
    _, shown = page(hunted)
    seen, unseen = shown.text("coverage").split("Sourcetypes that nobody looked at")
    assert "by scope web lead cloud storage 3 1 lookups 1 ·" in seen
    for sourcetype in "aws:cloudtrail", "access_combined", "bro:dns":
        assert sourcetype in seen and sourcetype not in unseen
    assert "syslog" in unseen and "stream:ip" in unseen


def test_the_sheet_lists_the_indicators_of_all_but_rejected_flags(hunted):
    rows = csv.DictReader(io.StringIO(report(hunted, "CSV")[1]))
    assert [(row["value"], row["grounded"], row["finding_id"], row["replay"]) for row in rows] == [
        ("AllUsers", "true", "flag-000003", "identical"),
        ("thumb_cache.php", "true", "flag-000002", "identical"),
        ("invented.php", "false", "flag-000002", "identical"),
    ]


def test_the_same_ledger_gives_the_same_page(hunted):
    assert report(hunted) == report(hunted)


def test_hostile_text_stays_text_in_the_page(hostile):
    _, markup = report(hostile)
    shown = Page(markup)
    for section in (
        "summary",
        "timeline",
        "findings",
        "reviews",
        "audit",
        "coverage",
        "leads",
        "queries",
    ):
        assert SHOWN in shown.text(section), section
    assert r"\u{202e}gnp.exe \u{1b}[2J" in shown.text("findings")
    assert "\u202e" not in markup and "\x1b" not in markup
    assert not {"script", "img", "iframe", "link", "object"} & {tag for tag, _ in shown.tags}
    for tag, attributes in shown.tags:
        assert not [name for name in attributes if name.startswith(("on", "src", "style"))], tag
        assert attributes.get("href", "#").startswith("#")


def test_the_pages_policy_allows_only_its_own_stylesheet(hostile):
    _, markup = report(hostile)
    style = markup.split("<style>")[1].split("</style>")[0]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    (policy,) = [tag["content"] for _, tag in Page(markup).tags if "http-equiv" in tag]
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")
    assert "url(" not in style and "@import" not in style


def test_hostile_text_stays_text_in_the_markdown(hostile):
    _, markdown = report(hostile, "md")
    shown = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    ours = {"h1", "h2", "h3", "h4", "p", "blockquote", "strong", "code", "pre", "ul", "li"}
    assert {tag for tag, _ in shown.tags} == ours | {"table", "thead", "tbody", "tr", "th", "td"}
    assert (shown.count("h1"), shown.count("h2"), shown.count("pre")) == (1, 12, 1)
    whole = " ".join(HOSTILE.split()).replace("\u202e", r"\u{202e}").replace("\x1b", r"\u{1b}")
    assert f"What happened: {whole}" in shown.text()
    assert "\u202e" not in markdown and "\x1b" not in markdown


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_cell_of_the_sheet_is_a_formula(hostile, separator):
    _, sheet = report(hostile, "csv")
    rows = list(csv.reader(io.StringIO(sheet), delimiter=separator))
    assert len(rows) == 1 + 2 * 6
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    assert "'@SUM(1)" in sheet


def test_an_open_hunt_is_reported_as_undecided(livefire):
    lead = Hunter(livefire, "h")
    lead.query("SELECT 1")
    assert "Nothing was found so far." in page(livefire)[1].text("summary")
    lead.flag(lead.query(BUCKET_QUERY))
    written, shown = page(livefire)
    assert (written["ledger_state"], written["findings"]) == ("open", 1)
    assert "This hunt is still open." in shown.text("summary")
    assert "undecided" in shown.text("findings")


def test_a_hunt_without_flags_says_that_nothing_was_found(livefire):
    Hunter(livefire, "h").seal()
    assert "Nothing was found." in page(livefire)[1].text("summary")
    assert "Nothing was found." in report(livefire, "md")[1]
    assert len(report(livefire, "csv")[1].splitlines()) == 1


def test_a_large_hunt_keeps_every_finding_and_says_what_it_cut(livefire):
    lead = Hunter(livefire, "h")
    wide = lead.query("FROM events ORDER BY length(raw) DESC, row_id LIMIT 50")
    for number in range(70):
        lead.flag(wide, agent_label=f"agent-{number}", title=f"Lead number {number}.")
    for _ in range(205):
        lead.query("SELECT 1 WHERE false")
    written, shown = page(livefire)
    assert written["findings"] == shown.text("findings").count("What happened") == 70
    assert "These are the first 20." in shown.text("summary")
    assert written["bytes"] < 70 * 30_000
    assert "the 30 findings ranked lowest" in shown.text("timeline")
    assert "52 others" in shown.text("coverage")
    assert "The ledger holds 5 more." in shown.text("queries")


def test_without_its_dataset_the_report_says_that_replay_could_not_run(hunted, tmp_path):
    other = hunted.data("demo", tmp_path / "other", "--rows", 2000)["dataset_sha256"]
    for dataset, reason in (tmp_path / "gone", "gone"), (tmp_path / "other", other):
        written, shown = page(hunted, "--output-root", dataset)
        assert written["replay"] == "not_run" and reason in written["warnings"][0]
        assert "Replay could not run." in shown.text("summary")
        assert "identical" not in shown.text()
        assert "nobody looked at are not known" in shown.text("coverage")
        assert "Bucket: 1 event" in shown.text("timeline")


def test_skipped_object_verification_is_shown(livefire):
    dataset = livefire.by_catalogue(livefire.dataset / "parquet")
    Hunter(livefire, "h", "lead", *dataset, "--skip-object-verification").seal()
    assert "file_digests: skipped" in page(livefire)[1].text("digests")


def test_a_broken_chain_is_the_first_thing_said(livefire):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query(BUCKET_QUERY))
    lead.seal()
    edit_ledger(livefire, "h", b'"confidence":80', b'"confidence":99')
    written, shown = page(livefire, exits=1)
    assert (written["ledger_state"], written["error"]["code"]) == ("broken", "ledger_broken")
    assert shown.text("summary").startswith("Summary The ledger's chain is broken. Do not rely")
    assert "intact" not in shown.text()


def forge_row(records):
    records[1]["rows"][0][2] = "forged"


def forge_grounding(records):
    records[2]["grounding"]["indicators"] = {"grounded": ["invented"], "ungrounded": []}


@pytest.mark.parametrize(
    ("forge", "verdict"), [(forge_row, "replay differs"), (forge_grounding, "grounding: differs")]
)
def test_a_forgery_in_a_sound_chain_fails_the_report(livefire, forge, verdict):
    lead = Hunter(livefire, "h")
    lead.flag(lead.query(BUCKET_QUERY), values=["invented"])
    rewrite(livefire, "h", forge)
    written, shown = page(livefire)
    assert (written["ledger_state"], written["replay"]) == ("open", "failed")
    assert "Verification failed." in shown.text("summary")
    assert "evidence differs" in shown.text("summary") and "differs lead" in shown.text("audit")
    assert verdict in shown.text("findings")


def test_a_refused_report_leaves_no_file(hunted, tmp_path):
    (tmp_path / "folder.html").mkdir()
    for hunt_id, out, code in (
        ("h", "report.pdf", "unknown_report_format"),
        ("h", "folder.html", "report_write_failed"),
        ("nobody", "report.html", "hunt_not_found"),
    ):
        error = hunted.refusal("report", "--hunt-id", hunt_id, "--out", tmp_path / out)
        assert error["code"] == code
    assert [path.name for path in tmp_path.iterdir()] == ["folder.html"]
