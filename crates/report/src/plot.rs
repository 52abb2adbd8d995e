//! A line chart with error bars, as SVG. `style/plot.css` styles it.

use mage_core::Bounds;

use crate::signed;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 260.0;
const LEFT: f64 = 46.0;
/// The right edge of the plotting area. The labels of the floor and the ceiling are drawn beyond
/// it.
const RIGHT: f64 = WIDTH - 58.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 28.0;
/// The number of series colours in the style sheet.
const COLOURS: usize = 8;

/// One line of a [`Plot`].
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    pub name: String,
    /// A value and the half-width of its error bar for each label. There may be fewer points than
    /// labels.
    pub points: Vec<(f64, f64)>,
}

/// A line chart, with optional guide lines at the floor and the ceiling.
#[derive(Debug, Clone, PartialEq)]
pub struct Plot {
    /// The labels of the horizontal axis, which are evenly spaced.
    pub labels: Vec<String>,
    pub series: Vec<Series>,
    pub bounds: Option<Bounds>,
}

/// The vertical axis. Its ticks are round numbers, and it includes zero and all the values.
#[derive(Clone, Copy)]
struct Scale {
    step: f64,
    /// The ends of the axis, in multiples of `step`.
    low: i32,
    high: i32,
}

impl Scale {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) =
            values.fold((0f64, 0.1f64), |(low, high), at| (low.min(at), high.max(at)));
        let round = [0.05, 0.1, 0.2, 0.5].into_iter().find(|step| (high - low) / step <= 6.0);
        let step = round.unwrap_or(((high - low) / 6.0).ceil());
        Self { step, low: (low / step).floor() as i32, high: (high / step).ceil() as i32 }
    }

    fn y(self, value: f64) -> f64 {
        let share = (value / self.step - f64::from(self.low)) / f64::from(self.high - self.low);
        BOTTOM - share * (BOTTOM - TOP)
    }
}

/// An SVG text element. All text enters the markup here, so that it is always escaped.
fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace(char::is_control, " ");
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}

fn horizontal_line(class: &str, y: f64) -> String {
    format!(r#"<path class="{class}" d="M{LEFT} {y:.1}H{RIGHT}"/>"#)
}

impl Plot {
    /// A chart whose horizontal axis is the episode.
    pub fn by_episode(series: Vec<Series>, episodes: usize, bounds: Option<Bounds>) -> Self {
        let word = if episodes <= 3 { "episode " } else { "" };
        Self {
            labels: (1..=episodes).map(|number| format!("{word}{number}")).collect(),
            series,
            bounds,
        }
    }

    /// The series to show, each with the CSS class that colours it. An empty series is left out,
    /// unless all are empty.
    pub fn legend(&self) -> impl Iterator<Item = (String, &Series)> {
        let is_blank = self.series.iter().all(|series| series.points.is_empty());
        let all = self
            .series
            .iter()
            .enumerate()
            .filter(move |(_, series)| is_blank || !series.points.is_empty());
        all.map(|(index, series)| (format!("series-{}", index % COLOURS), series))
    }

    /// The chart as an `<svg>` element. The page that shows it supplies the style sheet, the title
    /// and the legend.
    pub fn element(&self) -> String {
        format!(r#"<svg class="plot" viewBox="0 0 {WIDTH} {HEIGHT}">{}</svg>"#, self.marks())
    }

    /// The chart as a stand-alone SVG file, with its styles, title and legend.
    pub fn document(&self, title: &str) -> String {
        let (mut legend, mut y) = (String::new(), HEIGHT);
        for (class, series) in self.legend() {
            y += 16.0;
            let line = format!(r#"<polyline points="{LEFT},{0} {1},{0}"/>"#, y - 4.0, LEFT + 22.0);
            legend += &format!(
                r#"<g class="{class}">{line}</g>{}"#,
                text(LEFT + 30.0, y, "start", &series.name)
            );
        }
        let (style, height) = (include_str!("../../../style/plot.css"), y + 44.0);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"plot\" viewBox=\"0 -30 {WIDTH} {height}\">\n\
             <style>{style}</style>\n<rect class=\"paper\" y=\"-30\" width=\"100%\" height=\"100%\"/>\n\
             {}\n{}\n{legend}\n</svg>\n",
            text(8.0, -10.0, "start", title),
            self.marks(),
        )
    }

    fn marks(&self) -> String {
        let guides = match self.bounds {
            None => vec![],
            Some(Bounds { floor, ceiling }) if ceiling - floor < 1e-6 => {
                vec![("best", floor, -3.0)]
            }
            Some(Bounds { floor, ceiling }) => {
                vec![("floor", floor, 10.0), ("ceiling", ceiling, -16.0)]
            }
        };
        let points = self.series.iter().flat_map(|series| &series.points);
        let ends = points.flat_map(|(value, half_width)| [value - half_width, value + half_width]);
        // A guide needs a little room beyond it for its label.
        let scale = Scale::around(ends.chain(guides.iter().map(|guide| guide.1 * 1.05)));
        let pitch = (RIGHT - LEFT) / self.labels.len().max(1) as f64;
        let x = |at: usize| LEFT + (at as f64 + 0.5) * pitch;

        let mut svg = String::new();
        for steps in scale.low..=scale.high {
            let value = f64::from(steps) * scale.step;
            let label = signed(value, if scale.step < 0.1 { 2 } else { 1 }).replace('+', "");
            svg += &horizontal_line(if steps == 0 { "tick zero" } else { "tick" }, scale.y(value));
            svg += &text(LEFT - 8.0, scale.y(value) + 4.0, "end", &label);
        }
        for (at, label) in
            self.labels.iter().enumerate().step_by(self.labels.len().div_ceil(12).max(1))
        {
            svg += &text(x(at), HEIGHT - 8.0, "middle", label);
        }
        for (name, value, shift) in guides {
            let y = scale.y(value);
            svg += &horizontal_line("guide", y);
            svg += &text(RIGHT + 6.0, y + shift, "start", &format!("{name} "));
            svg += &text(RIGHT + 6.0, y + shift + 14.0, "start", &signed(value, 3));
        }
        // The series are drawn side by side, so that equal values do not hide each other.
        let count = self.legend().count() as f64;
        let gap = (0.6 * pitch / count).min(7.0);
        for (index, (class, series)) in self.legend().enumerate() {
            let (mut path, mut dots) = (String::new(), String::new());
            for (at, &(value, half_width)) in series.points.iter().enumerate() {
                let x = x(at) + gap * (index as f64 - (count - 1.0) / 2.0);
                let [top, y, bottom] =
                    [value + half_width, value, value - half_width].map(|value| scale.y(value));
                path += &format!("{x:.1},{y:.1} ");
                dots += &format!(r#"<path d="M{x:.1} {top:.1}m-3 0h6m-3 0V{bottom:.1}m-3 0h6"/>"#);
                dots += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5"/>"#);
            }
            svg += &format!(r#"<g class="{class}"><polyline points="{path}"/>{dots}</g>"#);
        }
        svg
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_stands_at_its_value_and_a_name_stays_text() {
        let series = Series { name: "<script>&".into(), points: vec![(0.0, 0.0), (1.0, 0.0)] };
        let svg = Plot::by_episode(vec![series], 2, None).document("a < b");
        assert!(svg.contains(&format!(r#"points="130.0,{BOTTOM:.1} 298.0,{TOP:.1} ""#)), "{svg}");
        assert!(svg.contains(">&lt;script>&amp;<") && svg.contains(">a &lt; b<"));
    }
}
