//! Places the findings' events on one time axis, and draws that as SVG or as text.

use std::collections::BTreeSet;

use jiff::Timestamp;
use livefire_common::{counted, excerpt, json, printable_lines};
use maud::{Markup, html};

use super::document::Lane;
use super::wording::period;

const WIDTH: i64 = 1000;
const PLOT_LEFT: i64 = 400;
const PLOT_WIDTH: i64 = 570;
const AXIS_HEIGHT: i64 = 26;
const LANE_HEIGHT: i64 = 24;
const LABEL_CHARACTERS: usize = 58;
const MAX_INTERVALS: i64 = 9;

const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const STEPS: [i64; 14] = [
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    2 * HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
    30 * DAY,
];

/// A time axis, in seconds since 1970. It starts and ends on a round time, and is never empty.
pub(super) struct Axis {
    start: i64,
    end: i64,
    step: i64,
}

impl Axis {
    pub(super) fn over(lanes: &[Lane]) -> Self {
        let first = lanes
            .iter()
            .map(|lane| lane.first.as_second())
            .min()
            .unwrap_or(0);
        let last = lanes
            .iter()
            .map(|lane| lane.last.as_second())
            .max()
            .unwrap_or(0);
        let least_step = (last - first) / (MAX_INTERVALS - 2) + 1;
        let round_step = STEPS.into_iter().find(|&step| step >= least_step);
        let step = round_step.unwrap_or((least_step / DAY + 1) * DAY);
        Self {
            start: first.div_euclid(step) * step,
            end: (last.div_euclid(step) + 1) * step,
            step,
        }
    }

    /// Says which of `width` equal columns `second` falls in.
    fn column(&self, second: i64, width: i64) -> i64 {
        (second - self.start) * width / (self.end - self.start)
    }

    fn ticks(&self) -> impl Iterator<Item = (i64, String)> {
        let pattern = match self.end - self.start {
            _ if self.step > 60 * DAY => "%b %Y",
            _ if self.step >= DAY => "%Y-%m-%d",
            length if length > DAY => "%-d %b %H:%M",
            _ => "%H:%M",
        };
        let seconds = (0..=(self.end - self.start) / self.step).map(|n| self.start + n * self.step);
        seconds.filter_map(move |second| {
            let label = Timestamp::from_second(second)
                .ok()?
                .strftime(pattern)
                .to_string();
            Some((second, label))
        })
    }

    /// Draws a lane in `width` characters: a dot per event, and a line from the first to the last.
    pub(super) fn sketch(&self, lane: &Lane, width: i64) -> String {
        let column = |time: &Timestamp| self.column(time.as_second(), width);
        let marked: BTreeSet<i64> = lane.times.iter().map(column).collect();
        let during = column(&lane.first)..=column(&lane.last);
        let character = |place| match (marked.contains(&place), during.contains(&place)) {
            (true, _) => '●',
            (false, true) => '─',
            (false, false) => '·',
        };
        (0..width).map(character).collect()
    }
}

pub(super) fn draw(lanes: &[Lane]) -> Markup {
    let axis = Axis::over(lanes);
    let x = |second: i64| PLOT_LEFT + axis.column(second, PLOT_WIDTH);
    let height = AXIS_HEIGHT + LANE_HEIGHT * lanes.len() as i64;
    html! {
        svg.timeline viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label="Timeline of the findings" {
            @for (second, label) in axis.ticks() {
                line.grid x1=(x(second)) x2=(x(second)) y1=(AXIS_HEIGHT - 6) y2=(height) {}
                text.tick x=(x(second)) y="13" { (label) }
            }
            @for (row, lane) in (0..).zip(lanes) {
                @let y = AXIS_HEIGHT + LANE_HEIGHT * row + LANE_HEIGHT / 2;
                @let dots: BTreeSet<i64> = lane.times.iter().map(|time| x(time.as_second())).collect();
                g.(json::name(&lane.tone)) {
                    title {
                        (printable_lines(&lane.label)) ": " (counted(lane.times.len(), "event")) ", "
                        (period(lane.first, lane.last))
                    }
                    rect x="0" y=(y - LANE_HEIGHT / 2) width=(WIDTH) height=(LANE_HEIGHT) {}
                    a href={ "#" (lane.anchor) } {
                        text x="6" y=(y + 4) { (excerpt(&printable_lines(&lane.label), LABEL_CHARACTERS)) }
                    }
                    line x1=(x(lane.first.as_second())) x2=(x(lane.last.as_second())) y1=(y) y2=(y) {}
                    @for dot in dots { circle cx=(dot) cy=(y) r="4" {} }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::document::Tone;
    use super::*;

    fn lane(first: Timestamp, last: Timestamp) -> Lane {
        Lane {
            anchor: String::new(),
            label: String::new(),
            tone: Tone::Plain,
            first,
            last,
            times: vec![first, last],
        }
    }

    #[test]
    fn any_period_gets_a_few_ticks_and_keeps_its_events_on_the_axis() {
        let second = |second| Timestamp::from_second(second).unwrap();
        let lengths = (0..36).map(|power| (second(-77), second((1 << power) - 78)));
        for (first, last) in lengths.chain([(Timestamp::MIN, Timestamp::MAX)]) {
            let lanes = [lane(first, last)];
            let axis = Axis::over(&lanes);
            assert!(
                (2..=MAX_INTERVALS as usize + 1).contains(&axis.ticks().count()),
                "{last}"
            );
            for time in [first, last] {
                assert!(
                    (0..40).contains(&axis.column(time.as_second(), 40)),
                    "{time}"
                );
            }
        }
    }

    #[test]
    fn a_sketch_joins_the_first_event_to_the_last() {
        let at = |text: &str| format!("2026-03-10T{text}:00Z").parse().unwrap();
        let lanes = [
            lane(at("00:00"), at("00:00")),
            lane(at("02:00"), at("05:30")),
        ];
        let axis = Axis::over(&lanes);
        assert_eq!(axis.sketch(&lanes[0], 6), "●·····");
        assert_eq!(axis.sketch(&lanes[1], 6), "··●──●");
    }
}
