//! The hardened launch command, and its registration with MCP clients.
