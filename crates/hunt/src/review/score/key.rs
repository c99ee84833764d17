//! Reads an answer key.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use livefire_common::files::read_at_most;
use livefire_common::{Code, Failure, quoted};
use serde::Deserialize;

const MAX_KEY_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
struct AnswerKey {
    attacks: Vec<Attack>,
}

#[derive(Deserialize)]
pub(super) struct Attack {
    pub(super) id: String,
    pub(super) title: Option<String>,
    pub(super) technique: Option<String>,
    #[serde(default)]
    pub(super) event_addresses: HashSet<String>,
    #[serde(default)]
    pub(super) indicators: Vec<String>,
}

pub(super) fn read(path: &Path) -> Result<Vec<Attack>, Failure> {
    parse(path).map_err(|problem| {
        Failure::new(
            Code::InvalidAnswerKey,
            format!("answer key {}: {problem}", path.display()),
            "Give --answers a JSON file like {\"attacks\": [{\"id\": \"…\", \"event_addresses\": \
             […], \"indicators\": […]}]}; `livefire-data demo DIR` writes an example.",
        )
    })
}

fn parse(path: &Path) -> Result<Vec<Attack>, String> {
    let bytes = File::open(path).and_then(|file| read_at_most(file, MAX_KEY_BYTES));
    let bytes = bytes.map_err(|error| error.to_string())?;
    let bytes = bytes.ok_or_else(|| format!("it is over {MAX_KEY_BYTES} bytes"))?;
    // This follows a byte order mark, even to UTF-16.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let key: AnswerKey = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    if key.attacks.is_empty() {
        return Err("it lists no attacks".to_owned());
    }
    let mut ids = HashSet::new();
    for attack in &key.attacks {
        let problem = if !ids.insert(&attack.id) {
            "is listed twice"
        } else if attack
            .indicators
            .iter()
            .any(|value| value.trim().is_empty())
        {
            "has an empty indicator"
        } else if attack.event_addresses.is_empty() && attack.indicators.is_empty() {
            "has neither event_addresses nor indicators"
        } else {
            continue;
        };
        return Err(format!("attack {} {problem}", quoted(&attack.id)));
    }
    Ok(key.attacks)
}
