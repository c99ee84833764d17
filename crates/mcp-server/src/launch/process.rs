//! Running other programs, never for longer than a deadline.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

/// Generous, as an engine's virtual machine may have to wake first.
pub(crate) const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_CAPTURED_BYTES: u64 = 1 << 20;
const MAX_QUOTED_CHARACTERS: usize = 1500;

pub fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// A child's output. A file, unlike a pipe, neither fills up nor waits for a lingering grandchild.
pub(crate) struct Capture(File);

impl Capture {
    /// The capture, and the end for the child to write to.
    pub(crate) fn new() -> io::Result<(Self, File)> {
        let file = tempfile::tempfile()?;
        Ok((Self(file.try_clone()?), file))
    }

    fn text(mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self.0.rewind();
        let _ = self.0.take(MAX_CAPTURED_BYTES).read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `cause`, followed by the end of what the child said.
    pub(crate) fn explain(self, cause: &str) -> String {
        let text = self.text().split_whitespace().collect::<Vec<_>>().join(" ");
        let start = text.char_indices().nth_back(MAX_QUOTED_CHARACTERS);
        match &text[start.map_or(0, |(start, _)| start)..] {
            "" => cause.to_owned(),
            said => format!("{cause}: {said}"),
        }
    }
}

/// The child's status, or `None` if it had to be killed.
pub(crate) fn wait_or_kill(child: &mut Child, timeout: Duration) -> Option<ExitStatus> {
    let status = child.wait_timeout(timeout).ok().flatten();
    if status.is_none() {
        let _ = child.kill();
        let _ = child.wait();
    }
    status
}

pub(crate) fn not_started(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "it is not installed, or not on PATH".to_owned(),
        _ => format!("it could not be started: {error}"),
    }
}

/// The standard output of a command that succeeds, or else why it did not.
pub(crate) fn output_of(command: &mut Command) -> Result<String, String> {
    let capture = || Capture::new().map_err(|error| format!("no temporary file: {error}"));
    let ((output, stdout), (errors, stderr)) = (capture()?, capture()?);
    let started = command
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(stderr)
        .spawn();
    match wait_or_kill(
        &mut started.map_err(|error| not_started(&error))?,
        COMMAND_TIMEOUT,
    ) {
        Some(status) if status.success() => Ok(output.text()),
        Some(status) => Err(errors.explain(&status.to_string())),
        None => Err(errors.explain("it did not finish in time")),
    }
}
