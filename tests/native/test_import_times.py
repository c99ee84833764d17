"""Products that the catalogue does not know still get the event's own time, or a warning."""

import json

import pytest

from support.importing import import_files

RIGHT = "2024-03-18T09:15:02"
LATER = "2024-03-18T09:21:49Z"
TOKYO = ("--timezone", "Asia/Tokyo")


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def notes(result, code):
    entries = result.inputs.values()
    found = (note for entry in entries for note in entry["warnings"] + entry["assumptions"])
    return [note["message"] for note in found if note["code"] == code]


@pytest.mark.parametrize(
    ("record", "taken", "not_taken"),
    [
        ({"@timestamp": LATER, "eventTime": RIGHT + "Z"}, "eventTime", "@timestamp"),
        ({"@timestamp": LATER, "detected_at": RIGHT + "Z"}, "detected_at", "@timestamp"),
        ({"@timestamp": RIGHT + "Z", "event": {"created": LATER}}, "@timestamp", "event.created"),
        ({"receivedAt": LATER, "startedAt": RIGHT + "Z"}, "startedAt", "receivedAt"),
        ({"ingestTime": LATER, "a": {"b": {"ts": 1710753302}}}, "a.b.ts", "ingestTime"),
        ({"updatedAt": LATER, "createdAt": RIGHT + "Z"}, "createdAt", "updatedAt"),
        (
            {"StartDate": "2024-03-13T01:00:00Z", "EndDate": LATER, "Received": RIGHT + "Z"},
            "Received",
            "StartDate",
        ),
    ],
)
def test_the_events_own_time_wins_and_the_others_are_named(programs, record, taken, not_taken):
    result = import_files(programs, {"a.json": jsonl(record, record)})
    assert result.column("time") == [RIGHT, RIGHT]
    (message,) = notes(result, "times_disagree")
    assert f"`{taken}` was taken, and not `{not_taken}`" in message


@pytest.mark.parametrize(
    "text",
    [
        jsonl({"time": "2024-03-18 10:15:02", "timezone": "Europe/Berlin"}),
        jsonl({"time": "2024-03-18 04:15:02", "tz": "-05:00"}),
        jsonl({"time": "2024-03-18 14:45:02", "epoch_ms": 1710753302000}),
        jsonl({"time": "2024-03-18 14:45:02", "vendor_time": "2024-03-18 09:15:02 UTC"}),
        jsonl({"time": 0.25, "request": {"started_at": RIGHT + "Z"}}),
        jsonl({"time": "2024-03-18 10:15:02", "tz": "cet"}),
        jsonl({"time": "2024-03-18 10:15:02 Europe/Berlin"}),
        jsonl({"created_at": "2024-03-18 10:15:02 Europe/Berlin"}),
        jsonl({"job": {"wann": "2024-03-18 10:15:02 Europe/Berlin"}}),
        "[18-Mar-2024 10:15:02 Europe/Berlin] PHP Warning: failed\n",
        "2024-03-18 12:15:02 +03 [7] LOG:  started\n",
        "Time (Europe/Berlin),User\n2024-03-18 10:15:02,a\n",
        'Mar 18 18:19:00 web nginx: 192.0.2.1 - - [18/Mar/2024:09:15:02 +0000] "GET / HTTP/1.1"\n',
        f"Mar 18 18:19:00 relay app: <Event><System><TimeCreated SystemTime='{RIGHT}Z'/></System></Event>\n",
        "Date (UTC+02:00),User\n2024-03-18 11:15:02,a\n",
        "Day,Date,Time (GMT),User\nMon,2024-03-18,09:15:02,a\n",
        'Mar 18 18:19:00 relay app: {"timestamp": "2024-03-18T09:15:02Z"}\n',
        "Mar 18 18:19:00 relay app: 2024-03-18T09:15:02Z started\n",
        "<13>1 2024-03-18T09:15:02Z h app - - - time='2024-03-18 02:15:02' action=deny\n",
        f"{'word ' * 60}at {RIGHT}Z\n",
    ],
)
def test_a_stated_zone_beats_the_operators(programs, text):
    result = import_files(programs, {"a.log": text}, *TOKYO)
    assert result.column("time") == [RIGHT]
    assert result.codes() == []


@pytest.mark.parametrize("name", ["outcome_time", "mgmt_time"])
def test_a_name_that_only_holds_the_letters_of_a_zone_states_none(programs, name):
    result = import_files(programs, {"a.json": jsonl({name: "2024-03-18 18:15:02"})}, *TOKYO)
    assert result.column("time") == [RIGHT]


@pytest.mark.parametrize(
    "text",
    [
        "TimeGenerated [Local Time],TenantId,Type\n2024-03-18 18:15:02,t,Heartbeat\n",
        jsonl({"time": "2024-03-18 18:15:02", "city": "Lima", "timezone": "America/Lima"}),
        "Time,User\n18/03/2024 06:15:02 p. m.,a\n",
        "Date,Time,AM/PM,User\n2024-03-18,06:15:02,PM,a\n",
        "Datum;Uhrzeit;Benutzer\n18.03.2024;18:15:02;a\n",
        "Mar 18 18:15:02 web01 app[1]: 2024-06-16T00:00:00Z is when it expires\n",
        "Mar 18 18:15:02 web01 app[1]: action=backup date=2024-03-01\n",
        "Mar 18 18:15:02 web01 app[1]: login by CEF:0|a|b|1|1|x|1|rt=1546300800000\n",
    ],
)
def test_a_local_time_is_read_whole_in_the_operators_zone(programs, text):
    result = import_files(programs, {"a.log": text}, *TOKYO, "--year", "2024")
    assert (result.column("time"), result.codes()) == ([RIGHT], [])


def test_a_messages_time_far_from_its_headers_gets_a_warning(programs):
    text = "Mar 18 09:15:02 web01 app[1]: time=1500000000 bytes=3\n"
    assert "header" in notes(import_files(programs, {"a.log": text}), "times_disagree")[0]


def test_a_stated_zone_that_means_several_gets_a_warning(programs):
    files = {"a.json": jsonl({"time": "2024-03-18 14:45:02", "timezone": "IST"})}
    assert "`IST`" in notes(import_files(programs, files), "zone_unknown")[0]
    settled = import_files(programs, files, "--timezone", "Asia/Kolkata")
    assert (settled.column("time"), settled.codes()) == ([RIGHT], [])


def test_an_expiry_a_whole_hour_later_is_no_zone(programs):
    record = {"time": "2024-03-18 09:15:02", "expires_utc": "2024-03-18 10:15:02"}
    assert import_files(programs, {"a.json": jsonl(record)}).column("time") == [RIGHT]


def test_one_events_utc_time_gives_its_hosts_other_events_their_zone(programs):
    def event(host, **more):
        return {"EventTime": "2024-03-18 05:15:02", "Hostname": host, **more}

    text = jsonl(event("a"), event("a", UtcTime="2024-03-18 09:15:02"), event("a"), event("b"))
    result = import_files(programs, {"a.json": text})
    assert result.column("time") == [RIGHT, RIGHT, RIGHT, "2024-03-18T05:15:02"]
    assert "-04" in notes(result, "zone_assumed")[0]

    far = jsonl(event("a", pad="x" * 300_000), event("a", UtcTime="2024-03-18 09:15:02"))
    assert "earlier events" in notes(import_files(programs, {"a.json": far}), "times_disagree")[0]


def test_a_collectors_time_gives_a_local_time_its_zone_but_not_its_delay(programs):
    text = jsonl({"eventTime": "2024-03-18 05:15:02", "@timestamp": LATER})
    assert import_files(programs, {"a.json": text}).column("time") == [RIGHT]


def test_a_files_own_dates_beat_the_order_that_its_product_prescribes(programs):
    rows = "date,time,timezone,MACB\n05/03/2024,09:15:02,UTC,M...\n18/03/2024,09:15:02,UTC,M...\n"
    result = import_files(programs, {"resaved.csv": rows})
    assert result.column("time") == ["2024-03-05T09:15:02", RIGHT]


def test_rows_with_no_date_follow_the_header_over_midnight(programs):
    text = "#Date: 2024-03-17 23:59:58\n#Fields: time c-ip\n23:59:59 a\n00:00:01 b\n23:59:57 c\n"
    times = import_files(programs, {"a.log": text}, *TOKYO).column("time")
    assert times == ["2024-03-17T23:59:59", "2024-03-18T00:00:01", "2024-03-17T23:59:57"]


def test_the_time_field_of_a_line_keeps_the_zone_that_it_names(programs):
    line = 'id=7 sent="2020-01-01 00:00:00" seen="2024-03-18 10:15:02 Europe/Berlin"\n'
    assert import_files(programs, {"a.log": line}, "--time-field=seen").column("time") == [RIGHT]
