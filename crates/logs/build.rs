//! Embeds each entry of `sources/`, without its samples, so that adding a product needs no code.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=sources");
    let (mut entries, mut mappings) = (Vec::new(), Vec::new());
    for family in fs::read_dir("sources")?.flatten() {
        for file in fs::read_dir(family.path()).into_iter().flatten() {
            let path = file?.path();
            if path.extension().is_some_and(|it| it == "toml") {
                let text = fs::read_to_string(&path)?;
                let entry = text.split("[[sample]]").next().unwrap_or_default();
                let name = path.display().to_string();
                // Each half is parsed only by the programs that need it.
                let end = entry.find("\n[mapping]").unwrap_or(entry.len());
                let (entry, mapping) = entry.split_at(end);
                entries.push((name.clone(), entry.to_owned()));
                mappings.extend((!mapping.is_empty()).then(|| (name, mapping.to_owned())));
            }
        }
    }
    for (name, mut list) in [("sources.rs", entries), ("mappings.rs", mappings)] {
        list.sort();
        fs::write(
            Path::new(&env::var("OUT_DIR")?).join(name),
            format!("&{list:?}"),
        )?;
    }
    Ok(())
}
