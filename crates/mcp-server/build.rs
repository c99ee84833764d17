//! Tells programs that link DuckDB as a shared library where to find it.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    let is_compiled_in = env::var_os("CARGO_FEATURE_DEFAULT").is_some();
    if let Ok(directory) = env::var("DUCKDB_LIB_DIR")
        && !is_compiled_in
        && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux")
    {
        // The first path serves target/release and the image, and the second a copy elsewhere.
        let paths = format!("-rpath=$ORIGIN/../lib:{directory}");
        // The older kind of entry also finds the libraries that DuckDB's own needs.
        for argument in ["-Xlinker", "--disable-new-dtags", "-Xlinker", &paths] {
            println!("cargo::rustc-link-arg={argument}");
        }
    }
}
