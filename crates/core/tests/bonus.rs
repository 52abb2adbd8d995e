use mage_core::{EpisodeRecord, MoveRecord, bonus::Bonus, credit::Credit};

/// An episode for each action and reward, all in one situation. The action's chance is a quarter.
fn meta(episodes: &[(usize, f64)]) -> Vec<EpisodeRecord> {
    let record = |&(action, reward)| EpisodeRecord {
        moves: vec![MoveRecord { action, probabilities: vec![0.25; 4], ..MoveRecord::default() }],
        round_rewards: vec![reward],
        ..EpisodeRecord::default()
    };
    episodes.iter().map(record).collect()
}

#[test]
fn each_bonus_by_hand() {
    let episodes = meta(&[(0, -1.0), (0, 3.0), (1, -1.0), (0, 1.0), (1, 0.0), (2, 5.0)]);
    let none = Bonus::default();
    assert_eq!(Bonus { novelty: 1.0, ..none }.of(&episodes), [1.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(
        Bonus { repeat_penalty: 1.0, ..none }.of(&episodes),
        [0.0, -1.0, 0.0, 0.0, -1.0, 0.0]
    );
    // Two bits each, and the distance from the mean so far.
    assert_eq!(Bonus { curiosity: 1.0, ..none }.of(&episodes), [3.0, 6.0, 3.0, 2.0, 3.0, 0.0]);
}

#[test]
fn a_bonus_favours_the_step_that_earned_it() {
    let group = [meta(&[(0, 0.0), (1, 0.0), (0, 0.0)]), meta(&[(0, 0.0); 3])];
    let found = Credit::default()
        .advantages(&[&group[0], &group[1]], Bonus { novelty: 2.0, ..Bonus::default() });
    assert!((found[0][1] - found[1][1] - 2.0).abs() < 1e-12);
    assert_eq!((found[0][0], found[0][2]), (found[1][0], found[1][2]));
}

#[test]
fn a_round_that_is_not_over_earns_only_what_needs_no_reward() {
    let mut episodes = meta(&[(0, 0.0), (1, 0.0)]);
    episodes.iter_mut().for_each(|record| record.round_rewards.clear());
    let bonus = Bonus { novelty: 1.0, repeat_penalty: 1.0, curiosity: 1.0 };
    assert_eq!(bonus.of(&episodes), [3.0, 0.0]);
}
