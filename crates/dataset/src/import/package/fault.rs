//! Why a file or a member cannot be read, or not to its end.

use std::io::{self, ErrorKind, Read};
use std::{error, fmt};

use livefire_common::{Failure, excerpt};

use super::Stream;
use crate::import::notes::Topic;

/// It can travel inside an `io::Error`, and so pass unchanged through the decoders above it.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) topic: Topic,
    /// The cause, and the next step.
    pub(crate) message: String,
}

impl Fault {
    pub(crate) fn new(topic: Topic, message: impl Into<String>) -> Self {
        Self {
            topic,
            message: message.into(),
        }
    }

    pub(crate) fn not_a_log(what: &str) -> Self {
        Self::new(Topic::NotALog, format!("not imported: it is {what}"))
    }

    pub(crate) fn truncated(what: &str) -> Self {
        Self::lost(format!("the {what} is truncated"))
    }

    pub(crate) fn damaged(what: &str, cause: impl fmt::Display) -> Self {
        // A decoder's message may quote its input at any length.
        let cause = excerpt(&cause.to_string(), 200);
        Self::lost(format!("the {what} is damaged: {cause}"))
    }

    fn lost(cause: String) -> Self {
        let next_step = "anything before that was imported; look for another copy";
        Self::new(Topic::Damaged, format!("{cause}; {next_step}"))
    }

    /// Explains an error of the reader of `what`, unless it arose further down.
    pub(crate) fn of(what: &str, error: &io::Error) -> Self {
        match error.get_ref().and_then(|it| it.downcast_ref::<Self>()) {
            Some(fault) => fault.clone(),
            None if error.raw_os_error().is_some() => Self::new(
                Topic::Unreadable,
                format!("cannot be read to its end: {error}; anything before that was imported"),
            ),
            None if error.kind() == ErrorKind::UnexpectedEof => Self::truncated(what),
            None => Self::damaged(what, error),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl error::Error for Fault {}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}

/// What ends the reading of an archive early.
pub(crate) enum Stop {
    /// The import goes on with the next input.
    Fault(Fault),
    /// The whole import fails.
    Failure(Failure),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

/// A stream that gives the first error of `reader` as `explain` puts it, then and ever after.
/// So no decoder is called again once it has failed, and no later reader takes a fault for the end.
pub(crate) fn explained<'a>(
    reader: impl Read + 'a,
    explain: impl Fn(&io::Error) -> Fault + 'a,
) -> Stream<'a> {
    struct Explained<R, F>(Result<R, Fault>, F);

    impl<R: Read, F: Fn(&io::Error) -> Fault> Read for Explained<R, F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let reader = self.0.as_mut().map_err(|fault| fault.clone())?;
            reader.read(buffer).map_err(|error| {
                if error.kind() == ErrorKind::Interrupted {
                    return error;
                }
                let fault = (self.1)(&error);
                self.0 = Err(fault.clone());
                fault.into()
            })
        }
    }

    Box::new(Explained(Ok(reader), explain))
}
