//! From the spelling of a time (`stamp`) to an instant (`clock`).

mod clock;
mod cursor;
mod stamp;
mod survey;

pub(crate) use clock::Clock;
pub(crate) use stamp::{Date, Stamp};
pub(crate) use survey::Survey;

#[cfg(test)]
mod tests;

/// An offset such as `+02:00`, `UTC-5` or `PDT`, in seconds east of UTC.
pub(crate) fn offset_seconds(text: &str) -> Option<i32> {
    let mut rest = cursor::Cursor(text.as_bytes());
    rest.zone().filter(|_| rest.0.is_empty())
}
