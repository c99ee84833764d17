//! `values_in(raw, list)`: which of many indicators an event holds, from one pass over it.

use std::borrow::Cow;
use std::cell::RefCell;

use livefire_duck::Arguments;
use livefire_logs::search::IndicatorSet;

struct Prepared {
    written: String,
    values: Vec<String>,
    set: IndicatorSet,
}

thread_local! {
    /// Preparing a long list takes longer than searching a batch of events.
    static LAST: RefCell<Option<Prepared>> = const { RefCell::new(None) };
}

pub(super) fn values_in(arguments: &Arguments) -> Vec<Option<Vec<String>>> {
    let mut previous = None::<Cow<'_, str>>;
    LAST.with_borrow_mut(|last| {
        let each = |row| {
            let (raw, list) = (arguments.text(0, row)?, arguments.text(1, row)?);
            if !previous
                .as_ref()
                .is_some_and(|it| std::ptr::eq::<str>(&**it, &*list))
            {
                last.take_if(|it| it.written != list);
            }
            let prepared = last.get_or_insert_with(|| Prepared::new(&list));
            previous = Some(list);
            let mut places = prepared.set.found_in(&raw, |_| true);
            places.sort_unstable();
            Some(
                places
                    .into_iter()
                    .map(|at| prepared.values[at].clone())
                    .collect(),
            )
        };
        (0..arguments.row_count()).map(each).collect()
    })
}

impl Prepared {
    fn new(written: &str) -> Self {
        let mut values = elements(written).unwrap_or_else(|| vec![written.to_owned()]);
        values.retain(|value| !value.is_empty());
        values.sort_unstable();
        values.dedup();
        Self {
            written: written.to_owned(),
            set: IndicatorSet::new(&Vec::from_iter(values.iter().map(String::as_str))),
            values,
        }
    }
}

/// The elements of a list as `CAST` writes it, such as `[a, 'b, c', NULL]`, but for the NULLs.
fn elements(list: &str) -> Option<Vec<String>> {
    let mut rest = list.strip_prefix('[')?.strip_suffix(']')?;
    let mut elements = Vec::new();
    while !rest.is_empty() {
        let Some(quoted) = rest.strip_prefix('\'') else {
            let bare;
            (bare, rest) = rest.split_once(", ").unwrap_or((rest, ""));
            elements.extend((bare != "NULL").then(|| bare.to_owned()));
            continue;
        };
        let (mut element, mut characters) = (String::new(), quoted.chars());
        loop {
            match characters.next()? {
                '\'' => break,
                '\\' => element.push(characters.next()?),
                other => element.push(other),
            }
        }
        elements.push(element);
        rest = characters.as_str().trim_start_matches(", ");
    }
    Some(elements)
}
