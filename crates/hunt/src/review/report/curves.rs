//! Draws recall against queries as SVG.

use std::fmt::Write;

use livefire_common::{excerpt, printable_lines};
use maud::{Markup, html};

use super::document::Curve;

const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 400.0;
const LEFT: f64 = 50.0;
const TOP: f64 = 14.0;
const PLOT_WIDTH: f64 = 640.0;
const PLOT_HEIGHT: f64 = 336.0;
const LEGEND_LEFT: f64 = 716.0;
const LEGEND_LINE: f64 = 24.0;
const LABEL_CHARACTERS: usize = 34;
const MAX_INTERVALS: u64 = 10;
/// Okabe and Ito's colours, which people with any colour vision tell apart. Equal curves lie on one
/// another, so the dashes differ too.
const COLOURS: [&str; 6] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
];
const DASHES: [&str; 4] = ["none", "9 6", "2 5", "14 5 2 5"];
const MAX_CURVES: usize = 12;

/// Round numbers of queries, from 0 to `most` or just past it.
pub(super) fn ticks(most: u64) -> Vec<u64> {
    let round = (0..18).flat_map(|power| [1, 2, 5].map(|it| it * 10_u64.pow(power)));
    let mut fitting = round.filter(|step| most.div_ceil(*step) <= MAX_INTERVALS);
    let step = fitting.next().unwrap_or(most);
    Vec::from_iter((0..=most.div_ceil(step).max(1)).map(|it| it * step))
}

pub(super) fn draw(curves: &[Curve], most_queries: u64) -> Markup {
    let ticks = ticks(most_queries);
    let end = ticks.last().copied().unwrap_or(1);
    let x = |queries: u64| (LEFT + PLOT_WIDTH * queries as f64 / end as f64).round();
    let y = |recall: f64| (TOP + PLOT_HEIGHT * (1.0 - recall)).round();
    // The corners of a line that keeps each step's height until the next.
    let corners = |curve: &Curve, height: fn(f64, (f64, f64)) -> f64| {
        let ends = curve.steps.iter().skip(1).map(|it| it.0).chain([end]);
        let steps = curve.steps.iter().zip(ends);
        Vec::from_iter(steps.flat_map(|(&(from, mean, interval), to)| {
            [from, to].map(|it| (x(it), y(height(mean, interval))))
        }))
    };
    let shown = || curves.iter().take(MAX_CURVES).enumerate();
    html! {
        svg.timeline viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Recall against queries" {
            @for recall in [0.0, 0.25, 0.5, 0.75, 1.0] {
                line.grid x1=(x(0)) x2=(x(end)) y1=(y(recall)) y2=(y(recall)) {}
                text.tick x=(LEFT - 20.0) y=(y(recall) + 4.0) { (recall) }
            }
            @for queries in &ticks {
                text.tick x=(x(*queries)) y=(y(0.0) + 18.0) { (queries) }
            }
            text.tick x=(LEFT + PLOT_WIDTH / 2.0) y=(HEIGHT - 10.0) { "Queries spent. A band is the 95% interval." }
            @for (place, curve) in shown() {
                @let low = corners(curve, |_, (low, _)| low).into_iter().rev();
                @let band = corners(curve, |_, (_, high)| high).into_iter().chain(low);
                polygon points=(points(band)) fill=(COLOURS[place % COLOURS.len()]) opacity="0.12" {}
            }
            @for (place, curve) in shown() {
                @let row = TOP + LEGEND_LINE * (place as f64 + 0.5);
                @let legend = [(LEGEND_LEFT, row), (LEGEND_LEFT + 36.0, row)];
                @for line in [points(corners(curve, |mean, _| mean)), points(legend)] {
                    polyline points=(line) fill="none" stroke=(COLOURS[place % COLOURS.len()])
                        stroke-width="2.5" stroke-dasharray=(DASHES[place % DASHES.len()]) {}
                }
                text x=(LEGEND_LEFT + 44.0) y=(row + 4.0) {
                    title { (printable_lines(&curve.label)) }
                    (excerpt(&printable_lines(&curve.label), LABEL_CHARACTERS))
                }
            }
            @if curves.len() > MAX_CURVES {
                text x=(LEGEND_LEFT) y=(y(0.0)) { "Only the first " (MAX_CURVES) " groups are drawn." }
            }
        }
    }
}

fn points(corners: impl IntoIterator<Item = (f64, f64)>) -> String {
    corners.into_iter().fold(String::new(), |mut all, (x, y)| {
        // Writing to a `String` cannot fail.
        let _ = write!(all, "{x},{y} ");
        all
    })
}
