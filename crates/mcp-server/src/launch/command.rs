//! A command line that starts one of our programs.

use std::process::Command;

/// A program with its arguments, and the variables that it must inherit from the user.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    pub(crate) variables: &'static [&'static str],
}

impl Launch {
    pub(crate) fn new(program: &str, variables: &'static [&'static str]) -> Self {
        Self {
            program: program.to_owned(),
            args: Vec::new(),
            variables,
        }
    }

    pub(crate) fn flag(&mut self, flag: &str) -> &mut Self {
        self.args.push(flag.to_owned());
        self
    }

    pub(crate) fn option(&mut self, flag: &str, value: impl ToString) -> &mut Self {
        self.args.extend([flag.to_owned(), value.to_string()]);
        self
    }

    pub fn argv(&self) -> Vec<String> {
        std::iter::once(&self.program)
            .chain(&self.args)
            .cloned()
            .collect()
    }

    /// As a client would start it: the command line alone has to say everything.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).current_dir("/");
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"LIVEFIRE_") {
                command.env_remove(name);
            }
        }
        command
    }
}

/// The word after the first `flag`.
pub(crate) fn value_of<'a>(words: &'a [String], flag: &str) -> Option<&'a str> {
    Some(&words.windows(2).find(|pair| pair[0] == flag)?[1])
}

/// `words` as one line that a POSIX shell splits into the same words.
pub fn shell_line(words: &[String]) -> String {
    // Only a NUL is refused, and no argument or path can hold one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
