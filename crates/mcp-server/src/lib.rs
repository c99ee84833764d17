//! An MCP server and a CLI for replayable threat hunts over a read-only log dataset.
