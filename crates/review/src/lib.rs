//! Lists, replays, reports on and scores recorded hunts.
