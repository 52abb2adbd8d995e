use mage_core::{
    Bounds, EpisodeRecord, MoveRecord, Reflection, Verdict,
    metrics::{Moments, Tally},
};

#[test]
fn moments_are_the_textbook_ones_however_they_are_split() {
    let values = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0];
    for cut in 0..=values.len() {
        let mut moments: Moments = values[..cut].iter().copied().collect();
        moments.merge(&values[cut..].iter().copied().collect());
        assert!((moments.mean() - 5.0).abs() < 1e-12);
        assert!((moments.deviation() - (32.0f64 / 7.0).sqrt()).abs() < 1e-12);
        assert!((moments.stderr() - (4.0f64 / 7.0).sqrt()).abs() < 1e-12);
    }
}

#[test]
fn an_episode_is_scored_over_the_trials_that_played_it() {
    let episode = |reward, probabilities: &[f64], verdict: Option<Verdict>| EpisodeRecord {
        moves: vec![MoveRecord {
            action: probabilities.len(),
            probabilities: probabilities.to_vec(),
            ..MoveRecord::default()
        }],
        round_rewards: vec![reward],
        reflection: verdict.map(|verdict| Reflection { text: String::new(), verdict }),
        ..EpisodeRecord::default()
    };
    let mut tally = Tally::default();
    tally.add(&[episode(1.0, &[0.25; 4], None)]);
    tally.add(&[episode(-1.0, &[0.5; 2], Some(Verdict::True)), episode(2.0, &[1.0, 0.0], None)]);
    tally.add(&[episode(0.0, &[0.5; 2], Some(Verdict::False)), episode(0.0, &[1.0, 0.0], None)]);
    tally.add(&[episode(0.0, &[1.0], Some(Verdict::Malformed)), episode(-2.0, &[1.0, 0.0], None)]);

    let report = tally.report(Some(Bounds { floor: 0.0, ceiling: 1.5 }));
    let [first, second] = report.episodes[..] else { panic!("{report:?}") };
    assert_eq!((first.trials, first.mean, first.win_rate, first.loss_rate), (4, 0.0, 0.25, 0.25));
    assert!((first.entropy - 1.0).abs() < 1e-12);
    assert_eq!((second.trials, second.mean, second.entropy), (3, 0.0, 0.0));
    assert_eq!(
        second.regret.map(|regret| (regret.mean, regret.stderr)),
        Some((1.5, second.stderr))
    );
    // Only the last trial makes another move in its second episode.
    assert!(first.coverage == 1.0 && (second.coverage - 4.0 / 3.0).abs() < 1e-12);
    // The means are equal. Their variances are 2/3 over 4 and 4 over 3, and their covariance is −1 over 4.
    let speed = report.adaptation_speed.unwrap();
    assert!(speed.mean.abs() < 1e-12 && (speed.stderr - 2f64.sqrt()).abs() < 1e-12, "{speed:?}");
    assert_eq!(report.pass_at_k, 0.5);
    assert_eq!(
        (report.reflections.well_formed, report.reflections.truthful),
        (2.0 / 3.0, 1.0 / 3.0)
    );
}

#[test]
fn sixths_that_cancel_are_a_draw() {
    let round_rewards = [1.0, 2.0, 2.0, -2.0, -2.0, -1.0].map(|chips| chips / 6.0).to_vec();
    assert_eq!(EpisodeRecord { round_rewards, ..EpisodeRecord::default() }.reward(), 0.0);
}
