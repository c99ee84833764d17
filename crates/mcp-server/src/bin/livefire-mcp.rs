fn main() -> std::process::ExitCode {
    livefire_mcp::server_main()
}
