//! A plot with its title and its legend.

use leptos::prelude::*;
use mage_report::{Plot, Series, signed};

#[component]
pub fn Chart(title: &'static str, #[prop(into)] unit: String, plot: Signal<Plot>) -> impl IntoView {
    let legend = move || {
        let key = |(class, series): (String, &Series)| view! { <li class=class>{series.name.clone()}</li> };
        plot.read().legend().map(key).collect_view()
    };
    let heading = format!("{title}, {unit}.");
    let in_words = move || {
        let line = |(_, series): (_, &Series)| {
            let values: Vec<_> = series.points.iter().map(|(value, _)| signed(*value, 2)).collect();
            format!(
                " {}: {}.",
                series.name,
                if values.is_empty() { "no data".into() } else { values.join(", ") }
            )
        };
        format!("{heading}{}", plot.read().legend().map(line).collect::<String>())
    };
    view! {
        <figure class="chart">
            <figcaption><b>{title}</b> <span>{unit}</span></figcaption>
            // The plot escapes its own text.
            <div role="img" aria-label=in_words inner_html=move || plot.read().element() />
            <ul class="legend">{legend}</ul>
        </figure>
    }
    .into_any()
}
