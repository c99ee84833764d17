//! `values_in(raw, list)`: which of many indicators an event holds, from one pass over it.

use std::borrow::Cow;
use std::cell::RefCell;

use livefire_duck::{Arguments, TextList};
use livefire_logs::search::IndicatorSet;

struct Prepared {
    given: Vec<String>,
    /// Those that are not empty, sorted, and each once.
    values: Vec<String>,
    set: IndicatorSet,
}

thread_local! {
    /// Preparing a long list takes longer than searching a batch of events.
    static LAST: RefCell<Option<Prepared>> = const { RefCell::new(None) };
}

pub(super) fn values_in(arguments: &Arguments) -> Vec<Option<Vec<String>>> {
    let mut previous = None::<TextList<'_>>;
    LAST.with_borrow_mut(|last| {
        let each = |row| {
            let (raw, list) = (arguments.text(0, row)?, arguments.list(1, row)?);
            if !previous.as_ref().is_some_and(|it| it.is(&list)) {
                last.take_if(|it| !list.texts().eq(it.given.iter().map(String::as_str)));
            }
            let prepared = last.get_or_insert_with(|| Prepared::new(&list));
            previous = Some(list);
            let places = prepared.set.found_in(&raw, |_| true);
            let value = |at: usize| prepared.values[at].clone();
            Some(places.into_iter().map(value).collect())
        };
        (0..arguments.row_count()).map(each).collect()
    })
}

impl Prepared {
    fn new(list: &TextList<'_>) -> Self {
        let given = Vec::from_iter(list.texts().map(Cow::into_owned));
        let mut values = given.clone();
        values.retain(|value| !value.is_empty());
        values.sort_unstable();
        values.dedup();
        Self {
            set: IndicatorSet::new(&Vec::from_iter(values.iter().map(String::as_str))),
            given,
            values,
        }
    }
}
