//! A comparison as a forest plot: a row for each arm and opponent, with its score in one panel and
//! its paired difference in another.
//!
//! Every style is an attribute, since the programs that put figures into papers read little CSS.

use mage_report::signed;
use unicode_width::UnicodeWidthStr;

use super::figures::{Figures, Group, Mean};
use crate::terminal::printable;

const MARGIN: f64 = 24.0;
const ROW: f64 = 19.0;
/// The height of a group's heading.
const HEADING: f64 = 28.0;
/// The space under a group's last row.
const GROUP_END: f64 = 8.0;
const PANEL: f64 = 250.0;
const GUTTER: f64 = 28.0;
/// Where the first group begins.
const TOP: f64 = 122.0;
/// A generous width of one character of a label.
const CHARACTER: f64 = 7.0;
/// Longer labels lose their middle.
const MAX_LABEL: usize = 36;
/// The intervals of an opponent with fewer trials can be very wide, so they do not stretch an axis.
const SMALL_GROUP: usize = 30;

const INK: &str = "#1d232a";
const FAINT: &str = "#66707a";
const GRID: &str = "#e3e6ea";
const BAND: &str = "#e6e1d3";
const BOUND: &str = "#6b6248";
const FLOOR: &str = r#"stroke-width="1.3" stroke-dasharray="3 3""#;
const CEILING: &str = r#"stroke-width="1.3""#;
/// The colours of Okabe and Ito, which readers with any colour vision can tell apart.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];

pub fn render(figures: &Figures) -> String {
    let chart = Chart::new(figures);
    let (mut rows, mut bottom) = (String::new(), TOP);
    for group in figures.groups() {
        rows += &chart.group(figures, group, bottom);
        bottom += HEADING + ROW * group.scores.len() as f64 + GROUP_END;
    }
    let (width, height, heading) = (chart.width, bottom + 62.0, figures.heading());
    let versus = format!("Paired difference from {}", shorten(&figures.arms[0].name, MAX_LABEL));
    let title = shorten(&heading, ((width - 2.0 * MARGIN) / 10.0) as usize);
    let parts = [
        format!("<title>{}</title>", escape(&heading)),
        format!(r##"<rect width="{width}" height="{height}" fill="#fff"/>"##),
        text(MARGIN, 36.0, r#"font-size="18" font-weight="bold""#, &title),
        faint(MARGIN, 56.0, "start", &format!("{}.", figures.design())),
        chart.scores.titled(&capitalised(&shorten(&figures.measure, 48)), bottom),
        chart.differences.titled(&versus, bottom),
        rows,
        line([MARGIN, bottom], [width - MARGIN, bottom], INK, ""),
        legend(figures, bottom + 44.0),
    ];
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"Helvetica, Arial, sans-serif\" \
         font-size=\"12\" fill=\"{INK}\">\n{}\n</svg>\n",
        parts.join("\n")
    )
}

/// The horizontal layout, which all the groups share.
struct Chart {
    scores: Axis,
    /// Where the printed scores end.
    scores_end: f64,
    differences: Axis,
    width: f64,
}

impl Chart {
    fn new(figures: &Figures) -> Self {
        let scores = || figures.groups().flat_map(|group| &group.scores);
        let differences = || scores().filter_map(|it| it.difference);
        let widest = |texts: Vec<String>| {
            CHARACTER * texts.iter().map(|text| text.width()).max().unwrap_or(0) as f64
        };
        let arms = figures.arms.iter().map(|arm| format!("  {}", shorten(&arm.name, MAX_LABEL)));
        let names = figures.groups().map(|group| shorten(&group.name, MAX_LABEL) + &group.size());
        let left = MARGIN + widest(arms.chain(names).collect()) + GUTTER;
        let scores_end =
            left + PANEL + 8.0 + widest(scores().map(|it| figures.number(it.score.mean)).collect());
        let right = scores_end + GUTTER + 8.0;
        let bounds = figures.groups().flat_map(|group| [group.floor, group.ceiling]).flatten();
        let large = figures.by_opponent.iter().filter(|group| group.trials >= SMALL_GROUP);
        let stretching = || large.clone().chain([&figures.overall]).flat_map(|group| &group.scores);
        let score_ends = stretching().filter_map(|it| it.score.interval).flatten();
        let difference_ends = stretching().filter_map(|it| it.difference?.interval).flatten();
        let printed = widest(differences().map(with_interval).collect());
        Self {
            scores: Axis::around(
                left,
                scores().map(|it| it.score.mean).chain(score_ends).chain(bounds),
            ),
            scores_end,
            differences: Axis::around(
                right,
                differences().map(|it| it.mean).chain(difference_ends).chain([0.0]),
            ),
            width: right + PANEL + 0.85 * printed + 16.0 + MARGIN,
        }
    }

    fn group(&self, figures: &Figures, group: &Group, top: f64) -> String {
        let (first, right) = (top + HEADING, self.width - MARGIN);
        let last = first + ROW * group.scores.len() as f64;
        let mut svg =
            line([MARGIN, top], [right, top], if top == TOP { INK } else { "#c3c9cf" }, "");
        svg += &format!(
            r#"<text x="{MARGIN}" y="{}"><tspan font-weight="bold">{}</tspan><tspan dx="7" font-size="11" fill="{FAINT}">{}</tspan></text>"#,
            top + 20.0,
            escape(&shorten(&group.name, MAX_LABEL)),
            group.size()
        );
        svg += &self.bounds(group, top + GROUP_END, last);
        let zero = self.differences.x(0.0);
        svg += &line([zero, top], [zero, last + GROUP_END], FAINT, "");
        for (index, score) in group.scores.iter().enumerate() {
            let (y, colour) = (first + ROW * (index as f64 + 0.5), COLOURS[index % COLOURS.len()]);
            svg += &text(MARGIN + 12.0, y + 4.0, "", &shorten(&score.arm, MAX_LABEL));
            svg += &self.scores.point(score.score, y, colour, true);
            svg += &text(
                self.scores_end,
                y + 4.0,
                r#"text-anchor="end""#,
                &figures.number(score.score.mean),
            );
            let Some(difference) = score.difference else {
                svg += &faint(right, y + 4.0, "end", "reference");
                continue;
            };
            let is_clear = difference.interval.is_none_or(|[low, high]| low > 0.0 || high < 0.0);
            svg += &self.differences.point(difference, y, colour, is_clear);
            svg += &text(right, y + 4.0, r#"text-anchor="end""#, &with_interval(difference));
        }
        svg + "\n"
    }

    /// The floor, the ceiling and the band between them.
    fn bounds(&self, group: &Group, top: f64, bottom: f64) -> String {
        let [floor, ceiling] =
            [group.distinct_floor(), group.ceiling].map(|bound| bound.map(|it| self.scores.x(it)));
        let mut svg = String::new();
        if let Some((floor, ceiling)) = floor.zip(ceiling) {
            svg += &format!(
                r#"<path d="M{floor:.1} {top}H{ceiling:.1}V{bottom}H{floor:.1}z" fill="{BAND}" fill-opacity="0.6"/>"#
            );
        }
        svg.extend(floor.map(|x| line([x, top], [x, bottom], BOUND, FLOOR)));
        svg.extend(ceiling.map(|x| line([x, top], [x, bottom], BOUND, CEILING)));
        svg
    }
}

/// The scale of one panel.
struct Axis {
    left: f64,
    low: f64,
    high: f64,
    /// The distance between ticks, which is 1, 2 or 5 times a power of ten.
    step: f64,
}

impl Axis {
    fn around(left: f64, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((f64::MAX, f64::MIN), |(a, b), it| (a.min(it), b.max(it)));
        let room = if high - low > 1e-9 { 0.07 * (high - low) } else { 0.5 };
        let (low, high) = (low - room, high + room);
        let least = (high - low) / 6.0;
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least);
        Self { left, low, high, step: step.unwrap_or(10.0) * power }
    }

    /// The position of a value. One that is off the scale is put at the panel's edge.
    fn x(&self, value: f64) -> f64 {
        self.left + PANEL * ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The panel's title, its grid, and the labels of its ticks above and below.
    fn titled(&self, title: &str, bottom: f64) -> String {
        let middle = self.left + PANEL / 2.0;
        let mut svg = text(middle, TOP - 28.0, r#"text-anchor="middle" font-weight="bold""#, title);
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        let first = (self.low / self.step).ceil();
        let ticks = (0..=6).map(|tick| (first + f64::from(tick)) * self.step);
        for tick in ticks.filter(|tick| *tick <= self.high) {
            let (x, label) = (self.x(tick), signed(tick, decimals).replace('+', ""));
            svg += &line([x, TOP], [x, bottom], GRID, "");
            svg += &faint(x, TOP - 8.0, "middle", &label);
            svg += &faint(x, bottom + 16.0, "middle", &label);
        }
        svg
    }

    /// A mean and its interval. An arrowhead marks an end that is off the scale.
    fn point(&self, mean: Mean, y: f64, colour: &str, is_filled: bool) -> String {
        let mut svg = String::new();
        if let Some([low, high]) = mean.interval {
            svg += &line([self.x(low), y], [self.x(high), y], colour, r#"stroke-width="2""#);
            for (end, back) in [(low, 6), (high, -6)] {
                if !(self.low..=self.high).contains(&end) {
                    let x = self.x(end) - f64::from(back) / 2.0;
                    svg += &format!(r#"<path d="M{x:.1} {y}l{back} -3.5v7z" fill="{colour}"/>"#);
                }
            }
        }
        svg + &dot(self.x(mean.mean), y, colour, is_filled)
    }
}

fn legend(figures: &Figures, y: f64) -> String {
    let (mut svg, mut x, middle) = (String::new(), MARGIN, y - 4.0);
    let mut entry = |mark: &dyn Fn(f64) -> String, words: &str| {
        svg += &(mark(x + 11.0) + &faint(x + 28.0, y, "start", words));
        x += 50.0 + 5.4 * words.len() as f64;
    };
    let point = |x: f64, is_filled| {
        line([x - 11.0, middle], [x + 11.0, middle], FAINT, r#"stroke-width="2""#)
            + &dot(x, middle, FAINT, is_filled)
    };
    entry(&|x| point(x, true), "mean and 95% interval");
    entry(&|x| point(x, false), "the interval includes 0");
    let bound = |x, style| line([x, middle - 8.0], [x, middle + 8.0], BOUND, style);
    if figures.groups().any(|group| group.distinct_floor().is_some()) {
        entry(&|x| bound(x, FLOOR), "floor: best play that ignores the opponent");
    }
    if figures.groups().any(|group| group.ceiling.is_some()) {
        entry(&|x| bound(x, CEILING), "ceiling: best possible mean");
    }
    svg
}

fn with_interval(mean: Mean) -> String {
    let ends =
        mean.interval.map(|[low, high]| format!(" [{}, {}]", signed(low, 3), signed(high, 3)));
    signed(mean.mean, 3) + &ends.unwrap_or_default()
}

fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn shorten(words: &str, most: usize) -> String {
    let letters: Vec<_> = printable(words).chars().collect();
    if letters.len() <= most {
        return letters.iter().collect();
    }
    let (start, end) = (&letters[..most / 2 - 1], &letters[letters.len() - most / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

/// Text as the content of an element. XML has no way to write U+FFFE or U+FFFF.
fn escape(words: &str) -> String {
    let words = printable(words).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" {style}>{}</text>"#, escape(words))
}

fn faint(x: f64, y: f64, anchor: &str, words: &str) -> String {
    text(x, y, &format!(r#"text-anchor="{anchor}" font-size="11" fill="{FAINT}""#), words)
}

fn line([x, y]: [f64; 2], [to_x, to_y]: [f64; 2], colour: &str, style: &str) -> String {
    format!(r#"<path d="M{x:.1} {y:.1}L{to_x:.1} {to_y:.1}" stroke="{colour}" {style}/>"#)
}

fn dot(x: f64, y: f64, colour: &str, is_filled: bool) -> String {
    let fill = if is_filled { colour } else { "#fff" };
    format!(
        r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.4" fill="{fill}" stroke="{colour}" stroke-width="1.6"/>"#
    )
}
