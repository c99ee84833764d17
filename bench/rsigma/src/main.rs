//! Times rsigma-eval on one thread: `rsigma-peer RULES EVENTS`.
//!
//! A line of `EVENTS` is an event's logsources parted by spaces, a tab, and its JSON.
//! Each logsource has an engine of its own, so no event meets a rule that cannot apply to it.

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;
use std::{env, fs};

use rsigma_eval::{Engine, JsonEvent};
use rsigma_parser::{SigmaRule, parse_sigma_directory};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, rules, events] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: rsigma-peer RULES EVENTS".into());
    };
    let events = fs::read_to_string(events)?;

    let started = Instant::now();
    let rules = parse_sigma_directory(rules.as_ref())?.rules;
    let mut by_logsource = HashMap::<&str, Vec<&SigmaRule>>::new();
    for rule in &rules {
        let logsource = &rule.logsource;
        let name = (logsource.category.as_ref().or(logsource.service.as_ref()))
            .or(logsource.product.as_ref());
        if let (Some("windows"), Some(name)) = (logsource.product.as_deref(), name) {
            by_logsource.entry(name).or_default().push(rule);
        }
    }
    let engines = HashMap::<_, _>::from_iter(by_logsource.into_iter().map(|(name, rules)| {
        let mut engine = Engine::new();
        engine.add_rules(rules);
        (name, engine)
    }));
    let loading = started.elapsed();

    let mut hits = 0;
    for line in events.lines() {
        let (logsources, json) = line.rsplit_once('\t').ok_or("a line has no tab")?;
        let event = JsonEvent::owned(serde_json::from_str(json)?);
        let engines = logsources.split(' ').filter_map(|name| engines.get(name));
        hits += engines.map(|it| it.evaluate(&event).len()).sum::<usize>();
    }
    let matching = started.elapsed() - loading;
    println!(
        "{} {} {hits}",
        loading.as_secs_f64(),
        matching.as_secs_f64()
    );
    Ok(())
}
