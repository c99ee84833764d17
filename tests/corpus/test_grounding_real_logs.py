"""Every attack of the answer key grounds in the real logs, whatever their format."""

import json

from support.programs import flag


def test_the_answer_keys_indicators_and_addresses_ground(programs, corpus):
    programs.dataset = corpus / "public-logs"
    client = programs.serve("--max-rows", "1000", "--max-output-bytes", "4000000")
    attacks = json.loads((corpus / "attacks.json").read_text())["attacks"]
    assert attacks
    for attack in attacks:
        values, addresses = attack["indicators"], attack["event_addresses"]
        events = client.query(f"SELECT raw FROM events WHERE event_address IN {addresses}")["rows"]
        held = [value for value in values if any(value in raw for [raw] in events)]
        absent = [{"value": v, "reason": "not_in_cited_rows"} for v in values if v not in held]
        assert held
        for column in ("raw", "raw_bytes"):
            query = client.query(
                f"SELECT event_address, {column} FROM events WHERE event_address IN {addresses}"
            )
            request = flag(
                [query["query_id"]],
                key=f"{attack['id']}-{column}",
                indicators=[{"kind": "text", "value": value} for value in values],
                event_addresses=addresses,
            )
            assert client.call("submit_flag", request)["grounding"] == {
                "indicators": {"grounded": held, "ungrounded": absent},
                "event_addresses": {"grounded": addresses, "ungrounded": []},
                "in_named_events": held,
            }
