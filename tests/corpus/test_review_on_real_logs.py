"""A hunter who knows the answers gets full marks, and a report, on the real logs."""

import json

from support.hunter import Hunter


def test_the_corpus_key_can_be_scored_in_full_and_reported(programs, corpus, tmp_path):
    programs.dataset, key = corpus / "public-logs", corpus / "attacks.json"
    attacks = json.loads(key.read_text())["attacks"]
    hunter = Hunter(programs, "h")
    for attack in attacks:
        addresses = attack["event_addresses"][:10]
        rows = hunter.fetch(addresses, "event_address, event_time, sourcetype, raw")
        hunter.flag(rows, title=attack["title"], event_addresses=addresses)
    hunter.seal()

    score = programs.data("score", "--hunt-id", "h", "--answers", key)
    assert (score["recall"], score["precision"], score["grounded_share"]) == (1, 1, 1)
    written = programs.data("report", "--hunt-id", "h", "--out", tmp_path / "report.html")
    assert (written["findings"], written["replay"]) == (len(attacks), "passed")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<g class=") == len(attacks)
    assert "bro:dns" in page.split("Sourcetypes that nobody looked at")[1]
