//! The text of one cell.

use std::io;

use jiff::SignedDuration;
use jiff::civil::{Time, date};

use super::strings::SharedStrings;
use super::xml::{Element, Xml};

const MILLIS_PER_DAY: f64 = 86_400_000.0;
/// The day after 9999-12-31, which is Excel's last.
const END_OF_DAYS: f64 = 2_958_466.0;

/// What a number stands for, by the way that it is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberFormat {
    Number,
    Date,
    /// A time of day, with or without a date.
    Time,
    /// Hours that go on past 24.
    Elapsed,
}

impl NumberFormat {
    /// ECMA-376, part 1, 18.8.30. Those from 27 on are East Asian and Thai.
    pub(super) fn built_in(id: u32) -> Self {
        match id {
            14..=17 | 27..=31 | 36 | 50..=58 | 71..=74 | 81 => Self::Date,
            18..=22 | 32..=35 | 45 | 47 | 75..=78 | 80 => Self::Time,
            46 | 79 => Self::Elapsed,
            _ => Self::Number,
        }
    }

    pub(super) fn of_code(code: &str) -> Self {
        let code = code.to_ascii_lowercase();
        let (mut characters, mut format) = (code.chars(), Self::Number);
        while let Some(character) = characters.next() {
            match character {
                '\\' | '_' | '*' => drop(characters.next()),
                '"' => drop(characters.find(|it| *it == '"')),
                // Brackets also hold colours, conditions and locales.
                '[' => {
                    let inside: String = characters.by_ref().take_while(|it| *it != ']').collect();
                    if matches!(inside.as_str(), "h" | "hh" | "m" | "mm" | "s" | "ss") {
                        return Self::Elapsed;
                    }
                }
                'h' | 's' => format = Self::Time,
                'y' | 'm' | 'd' if format == Self::Number => format = Self::Date,
                ';' => break,
                _ => {}
            }
        }
        format
    }
}

/// What all sheets of a workbook need to read their cells.
pub(super) struct Cells {
    pub(super) strings: Option<SharedStrings>,
    /// By the number of a cell's style.
    pub(super) formats: Vec<NumberFormat>,
    pub(super) counts_from_1904: bool,
}

impl Cells {
    /// Reads the element `cell`. Of a formula, this is the result that was saved with it.
    pub(super) fn text(&self, xml: &mut Xml<'_>, cell: &Element) -> io::Result<String> {
        let mut value = String::new();
        while let Some(element) = xml.next_in(cell)? {
            if element.is("v") {
                xml.text(&element, &mut value)?;
            } else if element.is("is") {
                value.clear();
                xml.rich_text(&element, &mut value)?;
            }
        }
        if value.is_empty() {
            return Ok(value);
        }
        Ok(match cell.attribute("t").as_deref() {
            Some("s") => {
                let string = match (&self.strings, value.trim().parse()) {
                    (Some(strings), Ok(index)) => strings.get(index)?,
                    _ => None,
                };
                unescaped(string.ok_or_else(|| io::Error::other("a cell's text is missing"))?)
            }
            Some("b") if value == "0" => "FALSE".to_owned(),
            Some("b") if value == "1" => "TRUE".to_owned(),
            None | Some("n") => {
                let style = cell.attribute("s").and_then(|style| style.parse().ok());
                let format = self.formats.get(style.unwrap_or(0_usize)).copied();
                let format = format.unwrap_or(NumberFormat::Number);
                self.number(&value, format).unwrap_or(value)
            }
            Some(_) => unescaped(value),
        })
    }

    /// `None` where the number is best left as it is written.
    fn number(&self, written: &str, format: NumberFormat) -> Option<String> {
        let days: f64 = written.trim().parse().ok()?;
        if format == NumberFormat::Number || !(0.0..END_OF_DAYS).contains(&days) {
            // Excel writes 4.6 as 4.5999999999999996, and long numbers with an exponent.
            let is_tidier = written.contains(['.', 'E', 'e']) && (1e-9..1e21).contains(&days.abs());
            return is_tidier.then(|| days.to_string());
        }
        // Excel keeps milliseconds. What is finer than that is the error of the fraction.
        let millis = (days * MILLIS_PER_DAY).round() as i64;
        let elapsed = SignedDuration::from_millis(millis);
        let epoch = match self.counts_from_1904 {
            true => date(1904, 1, 1),
            // Excel takes 1900 for a leap year.
            false if days < 60.0 => date(1899, 12, 31),
            false => date(1899, 12, 30),
        };
        let moment = epoch.at(0, 0, 0, 0).checked_add(elapsed).ok()?;
        let (day, time) = (moment.date(), moment.time());
        Some(match format {
            NumberFormat::Elapsed => {
                format!("{}:{}", elapsed.as_hours(), time.strftime("%M:%S%.f"))
            }
            NumberFormat::Time if days < 1.0 => time.to_string(),
            NumberFormat::Date if time == Time::midnight() => day.to_string(),
            _ => format!("{day} {time}"),
        })
    }
}

/// Undoes `_x001B_`, which stands for a character that XML cannot hold.
fn unescaped(text: String) -> String {
    const ESCAPE_BYTES: usize = "_x001B_".len();
    if !text.contains("_x") {
        return text;
    }
    let (mut units, mut rest) = (Vec::new(), text.as_str());
    while let Some(character) = rest.chars().next() {
        let digits = (rest.get(..ESCAPE_BYTES))
            .and_then(|escape| escape.strip_prefix("_x")?.strip_suffix('_'))
            .filter(|digits| !digits.starts_with('+'));
        if let Some(unit) = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()) {
            units.push(unit);
            rest = &rest[ESCAPE_BYTES..];
        } else {
            units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
            rest = &rest[character.len_utf8()..];
        }
    }
    String::from_utf16_lossy(&units)
}
