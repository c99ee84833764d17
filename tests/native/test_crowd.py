"""Eleven processes in one hunt."""

from support.crowd import assert_verifies, hunt_together


def test_eleven_processes_lose_nothing_while_some_are_killed(livefire):
    def start(meta):
        client = livefire.serve(meta=meta)
        return client, client.process.kill

    assert_verifies(livefire, hunt_together(livefire, start))
