//! Embeds each entry of `sources/`, without its samples, so that adding a product needs no code.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=sources");
    let mut entries = Vec::new();
    for family in fs::read_dir("sources")?.flatten() {
        for file in fs::read_dir(family.path()).into_iter().flatten() {
            let path = file?.path();
            if path.extension().is_some_and(|it| it == "toml") {
                let text = fs::read_to_string(&path)?;
                let entry = text.split("[[sample]]").next().unwrap_or_default();
                entries.push((path.display().to_string(), entry.to_owned()));
            }
        }
    }
    entries.sort();
    let list = Path::new(&env::var("OUT_DIR")?).join("sources.rs");
    Ok(fs::write(list, format!("&{entries:?}"))?)
}
