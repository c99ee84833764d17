//! Options that stand both before and after the command.
//!
//! Clap lets the later one win. An operator writes the earlier one and an agent the later, so for
//! some options that would undo what the operator chose.

use std::any::Any;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches};
use livefire_common::{printable, quoted};

use crate::options::Options;

/// Each option that is settled here, with its values on either side of the command.
pub(super) struct Sides(ArgMatches);

const APART: [&str; 5] = ["hunt_id", "ledger_dir", "max_queries", "label", "lookup"];

impl Sides {
    /// Reads the process's arguments again.
    pub(super) fn read() -> Result<Self, clap::Error> {
        let local = |arg: Arg| match APART.contains(&arg.get_id().as_str()) {
            true => arg.global(false).env(None),
            false => arg,
        };
        let apart = super::command_line().mut_args(local);
        let apart = apart.mut_subcommands(|command| command.mut_args(local));
        apart.try_get_matches().map(Self)
    }

    /// Keeps all labels and lookups, and the lower budget. An error is wrong usage.
    pub(super) fn settle(&self, options: &mut Options) -> Result<(), clap::Error> {
        self.refuse_two("hunt_id")?;
        // Another directory would hold another hunt of that name, with all its budget.
        if options.max_queries.is_some() {
            self.refuse_two("ledger_dir")?;
        }
        let budgets = self.before("max_queries").chain(options.max_queries);
        options.max_queries = budgets.min();
        options.label = (self.before("label").chain(options.label.drain(..))).collect();
        for lookup @ (name, _) in &Vec::<(String, _)>::from_iter(self.before("lookup")) {
            if options.lookup.iter().all(|(other, _)| other != name) {
                options.lookup.push(lookup.clone());
            }
        }
        Ok(())
    }

    pub(super) fn names_hunt_only_after(&self) -> bool {
        matches!(self.both("hunt_id"), [None, Some(_)])
    }

    fn before<T: Any + Clone + Send + Sync>(&self, id: &str) -> impl Iterator<Item = T> {
        self.0.get_many::<T>(id).into_iter().flatten().cloned()
    }

    fn both(&self, id: &str) -> [Option<String>; 2] {
        let after = self.0.subcommand().map(|(_, after)| after);
        [Some(&self.0), after].map(|side| Some(side?.get_raw(id)?.next()?.display().to_string()))
    }

    fn refuse_two(&self, id: &str) -> Result<(), clap::Error> {
        match self.both(id) {
            [Some(before), Some(after)] if before != after => {
                let [before, after] = [before, after].map(|it| printable(&quoted(&it)));
                let option = id.replace('_', "-");
                let problem = format!("--{option} is both {before} and {after}; give one");
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, problem))
            }
            _ => Ok(()),
        }
    }
}
