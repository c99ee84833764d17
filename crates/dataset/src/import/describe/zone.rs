//! Finds the zone that a record or its product states for a time that has no offset.

use jiff::tz::TimeZone;
use livefire_logs::label;
use livefire_logs::time::{ParsedTime, offset_seconds};

use super::fields::Fields;
use crate::import::names;
use crate::import::record::Clock;

/// Beside one of these, a zone is that of the place where an address is thought to be.
const PLACES: [&str; 4] = ["country", "city", "latitude", "country_code"];

/// Whether a zone was found. `own` is the one in the time's name or text, which rules out others.
pub(super) fn apply_stated(
    fields: &Fields<'_, '_>,
    own: Option<&[u8]>,
    time: &mut ParsedTime,
    clock: &mut Clock,
) -> bool {
    if let Some(name) = own {
        return !names::contains(name, "local") && apply(name, time, clock);
    }
    let of_source = fields
        .source
        .into_iter()
        .flat_map(|source| fields.fill(&source.zone));
    let field = fields
        .zone
        .filter(|_| PLACES.iter().all(|name| fields.find(name).is_none()));
    let mut names = of_source.map(|it| it.0).chain(field.map(|it| it.text()));
    names.any(|name| apply(&name, time, clock))
}

/// Whether the zone is known.
pub(in crate::import) fn apply(written: &[u8], time: &mut ParsedTime, clock: &mut Clock) -> bool {
    let Some(name) = label(written).map(|it| it.to_ascii_uppercase()) else {
        return false;
    };
    // `CET` is also the name of a zone with summer time, and products use it for that.
    let is_named = name.starts_with(char::is_alphabetic) && !name.starts_with("UTC");
    clock.zone = is_named.then(|| TimeZone::get(&name).ok()).flatten();
    match offset_seconds(&name) {
        _ if clock.zone.is_some() => {}
        Some(seconds) => *time = time.or_offset(seconds),
        None => {
            clock.unknown_zone = label(written);
            return false;
        }
    }
    true
}

/// The name of the zone that a time's text ends with.
pub(in crate::import) fn region_ending(text: &[u8]) -> Option<&[u8]> {
    let mut words = text.trim_ascii().rsplit(|byte| b" [(".contains(byte));
    region_at(words.find(|it| !it.is_empty())?)
}

/// The name such as `Europe/Berlin` that starts the text, if it is a zone's.
pub(super) fn region_at(text: &[u8]) -> Option<&[u8]> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphabetic() || b"/_-".contains(byte);
    let name = &text[..text.iter().take_while(is_in_name).count()];
    let is_zone = name.contains(&b'/') && TimeZone::get(str::from_utf8(name).ok()?).is_ok();
    is_zone.then_some(name)
}
