"""Other projects' test files give the events that their own parsers find."""

from support.log_cases import check_case, read_cases

# The case counts three lines in a binary `wtmp`, whose address 10.10.122.1 holds two line feeds.
CORRECTIONS = {"syslog.zip": {"events": 14, "complete": False}}


def test_every_case_gives_its_events(programs, corpus):
    folder = corpus.parent / "log-cases/public"
    cases = read_cases(folder)
    assert cases
    for case in cases:
        check_case(programs, folder, case | CORRECTIONS.get(case["file"], {}))
