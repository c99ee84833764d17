fn main() -> std::process::ExitCode {
    livefire_mcp::data_main()
}
