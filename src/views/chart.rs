//! A line chart by episode, with error bars, in SVG.

use leptos::prelude::*;
use mage_core::Bounds;

use super::signed;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 260.0;
const LEFT: f64 = 46.0;
/// The guides' labels stand beyond it.
const RIGHT: f64 = WIDTH - 58.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 28.0;

#[derive(Clone, PartialEq)]
pub struct Series {
    pub name: &'static str,
    /// The mean and its standard error, for each episode so far.
    pub points: Vec<(f64, f64)>,
}

/// The vertical axis: round numbers that take in zero and all the values.
#[derive(Clone, Copy)]
struct Scale {
    step: f64,
    /// In steps.
    low: i32,
    high: i32,
}

impl Scale {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) =
            values.fold((0f64, 0.1f64), |(low, high), at| (low.min(at), high.max(at)));
        let step = [0.05, 0.1, 0.2, 0.5, 1.0]
            .into_iter()
            .find(|step| (high - low) / step <= 5.0)
            .unwrap_or(2.0);
        Self { step, low: (low / step).floor() as i32, high: (high / step).ceil() as i32 }
    }

    fn y(self, value: f64) -> f64 {
        let share = (value / self.step - f64::from(self.low)) / f64::from(self.high - self.low);
        BOTTOM - share * (BOTTOM - TOP)
    }
}

#[component]
pub fn Chart(
    title: &'static str,
    unit: &'static str,
    episodes: usize,
    series: Signal<Vec<Series>>,
    #[prop(optional)] bounds: RwSignal<Option<Bounds>>,
) -> impl IntoView {
    let legend = move || {
        let key = |(index, series): (usize, Series)| view! { <li class=format!("series-{index}")>{series.name}</li> };
        series.get().into_iter().enumerate().map(key).collect_view()
    };
    let in_words = move || {
        let line = |series: Series| {
            let means: Vec<_> = series.points.iter().map(|(mean, _)| signed(*mean, 2)).collect();
            format!(
                " {}: {}.",
                series.name,
                if means.is_empty() { "no data".into() } else { means.join(", ") }
            )
        };
        format!("{title}, in {unit}.{}", series.get().into_iter().map(line).collect::<String>())
    };
    view! {
        <figure class="chart">
            <figcaption><b>{title}</b> <span>{unit}</span></figcaption>
            <svg viewBox=format!("0 0 {WIDTH} {HEIGHT}") role="img" aria-label=in_words>
                {move || plot(&series.get(), bounds.get(), episodes)}
            </svg>
            <ul class="legend">{legend}</ul>
        </figure>
    }
    .into_any()
}

fn plot(series: &[Series], bounds: Option<Bounds>, episodes: usize) -> AnyView {
    let guides = match bounds {
        None => vec![],
        Some(Bounds { floor, ceiling }) if ceiling - floor < 1e-6 => {
            vec![("best", floor, -3.0)]
        }
        Some(Bounds { floor, ceiling }) => {
            vec![("floor", floor, 10.0), ("ceiling", ceiling, -16.0)]
        }
    };
    let ends = series
        .iter()
        .flat_map(|series| &series.points)
        .flat_map(|(mean, error)| [mean - error, mean + error]);
    // A guide needs a little room beyond it for its label.
    let scale = Scale::around(ends.chain(guides.iter().map(|guide| guide.1 * 1.05)));
    let x = |episode: usize| LEFT + (episode as f64 + 0.5) / episodes as f64 * (RIGHT - LEFT);
    let rule = |y: f64| format!("M{LEFT} {y:.1}H{RIGHT}");

    let tick = |steps: i32| {
        let value = f64::from(steps) * scale.step;
        let label = signed(value, if scale.step < 0.1 { 2 } else { 1 }).replace('+', "");
        view! {
            <path class="tick" class:zero=steps == 0 d=rule(scale.y(value)) />
            <text x=LEFT - 8.0 y=scale.y(value) + 4.0 text-anchor="end">{label}</text>
        }
    };
    let column = |episode: usize| {
        let label = format!("{}{}", if episodes <= 4 { "episode " } else { "" }, episode + 1);
        view! { <text x=x(episode) y=HEIGHT - 8.0 text-anchor="middle">{label}</text> }
    };
    let guide = |&(name, value, shift): &(&'static str, f64, f64)| {
        view! {
            <path class="guide" d=rule(scale.y(value)) />
            <text x=RIGHT + 6.0 y=scale.y(value) + shift>
                {name} " " <tspan x=RIGHT + 6.0 dy="1.1em">{signed(value, 3)}</tspan>
            </text>
        }
    };
    let line = |(index, one): (usize, &Series)| {
        // Side by side, so that equal values do not hide each other.
        let nudge = 7.0 * (index as f64 - (series.len() - 1) as f64 / 2.0);
        let points = one
            .points
            .iter()
            .enumerate()
            .map(|(episode, &(mean, error))| (x(episode) + nudge, mean, error));
        let path: Vec<_> =
            points.clone().map(|(x, mean, _)| format!("{x:.1},{:.1}", scale.y(mean))).collect();
        let dot = |(x, mean, error): (f64, f64, f64)| {
            let (top, bottom) = (scale.y(mean + error), scale.y(mean - error));
            view! {
                <path d=format!("M{x:.1} {top:.1}m-3 0h6m-3 0V{bottom:.1}m-3 0h6") />
                <circle cx=x cy=scale.y(mean) r="4" />
            }
        };
        view! { <g class=format!("series-{index}")><polyline points=path.join(" ") />{points.map(dot).collect_view()}</g> }
    };
    view! {
        {(scale.low..=scale.high).map(tick).collect_view()}
        {(0..episodes).map(column).collect_view()}
        {guides.iter().map(guide).collect_view()}
        {series.iter().enumerate().map(line).collect_view()}
    }
    .into_any()
}
