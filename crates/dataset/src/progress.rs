//! Shows on standard error how far the writing of a dataset is, and carries the request to stop it.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use livefire_common::{Code, Failure, lock};

/// Without a terminal there is no bar, but a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Progress<'a> {
    bar: ProgressBar,
    next_line: Mutex<Option<Instant>>,
    interrupted: &'a AtomicBool,
}

impl<'a> Progress<'a> {
    pub(crate) fn start(announcement: &str, steps: u64, interrupted: &'a AtomicBool) -> Self {
        say(announcement);
        let template = "{prefix} {wide_bar} {percent}%, {eta} left";
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(steps)
            .with_style(style)
            .with_prefix("Reading")
            .with_finish(ProgressFinish::AndClear);
        let has_bar = io::stderr().is_terminal() && !bar.is_hidden();
        Self {
            bar,
            next_line: Mutex::new((!has_bar).then(|| Instant::now() + LINE_INTERVAL)),
            interrupted,
        }
    }

    pub(crate) fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        if let Some(due) = lock(&self.next_line)
            .as_mut()
            .filter(|due| Instant::now() >= **due)
        {
            *due = Instant::now() + LINE_INTERVAL;
            let (done, total) = (self.bar.position(), self.bar.length().unwrap_or(0).max(1));
            say(&format!("{}: {}%", self.bar.prefix(), done * 100 / total));
        }
    }

    /// The second phase, which is most of the work when events span many days.
    pub(crate) fn store_day(&self, number: usize, days: usize) -> Result<(), Failure> {
        if number == 0 {
            self.bar.reset();
            self.bar.set_length(days as u64);
            self.bar.set_prefix("Writing");
        }
        self.advance(1);
        self.check_interrupt()
    }

    pub(crate) fn check_interrupt(&self) -> Result<(), Failure> {
        if !self.interrupted.load(Ordering::Relaxed) {
            return Ok(());
        }
        Err(Failure::new(
            Code::ImportInterrupted,
            "the command was interrupted",
            "Nothing was written. Run the same command to start again.",
        ))
    }
}

/// A closed standard error is no reason to stop.
fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
