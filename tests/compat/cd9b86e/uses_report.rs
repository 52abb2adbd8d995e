//! `mage-report`: the findings of a study, and their charts.

use mage_core::{Bounds, EpisodeRecord, metrics::Tally};
use mage_report::{Column, Findings, Interval, Measure, Plot, Row, Series, Table, signed};

use crate::common::text;

#[test]
fn findings_become_cells_and_charts() {
    // The standard deviation is 1, so the 95% interval is Student's 4.303 over √3.
    let interval = Interval::over([1.0, 2.0, 3.0].map(Some)).unwrap();
    let single = Interval { mean: 0.5, reach: None, values: vec![0.5] };
    let row = Row {
        variant: "agent".into(),
        seeds: vec![0, 1, 2],
        cells: vec![Some(interval)],
        by_episode: vec![single.clone()],
        learning: vec![single.clone(); 2],
    };
    let table = Table {
        name: "scores".into(),
        title: "Scores".into(),
        verdict: String::new(),
        columns: vec![Column {
            test: "pool".into(),
            measure: Measure::Score,
            flags: String::new(),
        }],
        bounds: Some(Bounds { floor: 0.0, ceiling: 1.0 }),
        rows: vec![row.clone()],
    };
    assert_eq!(table.columns[0].heading(), "pool: score");
    assert_eq!(table.cells(&row), ["2.000 ± 2.484"]);
    assert_eq!((Measure::Won.show(&single), signed(-0.5, 1)), ("50.0%".into(), "−0.5".into()));

    let series = vec![Series { name: "agent".into(), points: vec![(0.5, 0.0)] }];
    assert_eq!(table.by_episode(), Plot::by_episode(series.clone(), 1, table.bounds));
    assert_eq!(table.learning().labels, ["50%", "100%"]);
    let plot = Plot { labels: vec!["1".into()], series, bounds: None };
    assert_eq!(plot.legend().count(), 1);
    assert!(plot.element().starts_with("<svg") && plot.document("Chips").contains("agent"));
}

#[test]
fn the_results_file_of_the_release_is_read() {
    let Findings { format, title, command: _, tables } =
        serde_json::from_str(&text("samples/results.json")).unwrap();
    assert!(format <= Findings::FORMAT);
    assert_eq!((&*title, tables[0].rows.len()), ("A sample", 4));
}

#[test]
fn each_measure_reads_its_figure_from_a_report() {
    let mut tally = Tally::default();
    let episode = |reward| EpisodeRecord { round_rewards: vec![reward], ..Default::default() };
    tally.add(&[-1.0, 2.0].map(episode));
    for &measure in Measure::ALL {
        let expected = match measure {
            Measure::Score => Some(2.0),
            Measure::FirstScore => Some(-1.0),
            Measure::AdaptationSpeed => Some(3.0),
            Measure::Won | Measure::NotLost | Measure::PassAtK => Some(1.0),
            Measure::Coverage | Measure::Entropy => Some(0.0),
            Measure::Regret | Measure::Exploitability | Measure::TrueNotes => None,
        };
        assert_eq!(measure.of(&tally.report(None)), expected, "{measure}");
    }
}
