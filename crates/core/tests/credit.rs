use mage_core::{
    EpisodeRecord, MoveRecord, Reflection, Verdict,
    bonus::Bonus,
    credit::{Credit, Reward},
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

/// Each episode is its reward and the observations of its moves. All but the last have a reflection.
fn meta(episodes: &[(f64, Vec<u8>)]) -> Vec<EpisodeRecord> {
    let made = |seen: &u8| MoveRecord { observation: seen.to_string(), ..MoveRecord::default() };
    let note = || Reflection { text: String::new(), verdict: Verdict::True };
    let record = |(index, (reward, seen)): (usize, &(f64, Vec<u8>))| EpisodeRecord {
        moves: seen.iter().map(made).collect(),
        round_rewards: vec![*reward],
        reflection: (index + 1 < episodes.len()).then(note),
        ..EpisodeRecord::default()
    };
    episodes.iter().enumerate().map(record).collect()
}

fn two_moves_each(rewards: [f64; 3]) -> Vec<EpisodeRecord> {
    meta(&rewards.map(|reward| (reward, vec![0, 1])))
}

fn advantages(credit: Credit, group: &[Vec<EpisodeRecord>]) -> Vec<Vec<f64>> {
    credit.advantages(&group.iter().map(Vec::as_slice).collect::<Vec<_>>(), Bonus::default())
}

#[track_caller]
fn check(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
}

#[test]
fn the_worked_example() {
    let (credit, episodes) = (Credit::default(), two_moves_each([-1.0, 0.0, 1.0]));
    check(&credit.rewards(&episodes), &[-1.0, 1.0, 1.0]);
    check(&credit.returns(&episodes), &[-0.099845, -0.1051, 1.4915, 1.4915, 1.57, 0.95, 0.95, 1.0]);
}

#[test]
fn the_other_rewards_on_the_worked_example() {
    let returns =
        |reward| Credit { reward, ..Credit::default() }.returns(&two_moves_each([-1.0, 0.0, 1.0]));
    check(
        &returns(Reward::Cumulative),
        &[-0.641345, -0.6751, 0.5415, 0.5415, 0.57, 0.95, 0.95, 1.0],
    );
    check(&returns(Reward::Single), &[-0.95, -1.0, 0.0, 0.0, 0.0, 0.95, 0.95, 1.0]);
    check(&returns(Reward::Final), &[1.0; 8]);
}

#[test]
fn advantages_by_hand() {
    // One move an episode. The returns are (0.6, 1, 1) and (0.4, −1, −1), and the D's sum to 1 and 0.
    let group = [meta(&[(0.0, vec![7]), (1.0, vec![8])]), meta(&[(1.0, vec![7]), (0.0, vec![9])])];
    let found = advantages(Credit::default(), &group);
    // The last moves saw different things, so they have the episode term alone.
    check(&found[0], &[0.5 + 0.1, 0.5 + 1.0, 0.5]);
    check(&found[1], &[-0.5 - 0.1, -0.5 - 1.0, -0.5]);

    let scaled = advantages(Credit { divide_by_std: true, ..Credit::default() }, &group);
    check(&scaled[0], &[2.0, 2.0, 1.0].map(|terms| terms / 2f64.sqrt()));

    // The steps' own D's are (0, 0, 1) and (1, 0, −1), whose mean is a sixth.
    let own =
        advantages(Credit { own_episode: true, step_weight: 0.0, ..Credit::default() }, &group);
    check(&own[0], &[0.0, 0.0, 1.0].map(|reward| reward - 1.0 / 6.0));
}

fn any_meta() -> impl Strategy<Value = Vec<EpisodeRecord>> {
    let episode = (-2.0..2.0, prop::collection::vec(0..4u8, 1..5));
    prop::collection::vec(episode, 1..5).prop_map(|episodes| meta(&episodes))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn differential_rewards_sum_to_the_final_reward(episodes in any_meta()) {
        let sum = Credit::default().rewards(&episodes).iter().sum();
        check(&[sum], &[episodes[episodes.len() - 1].reward()]);
    }

    #[test]
    fn returns_are_the_discounted_sums_taken_forwards(episodes in any_meta(), inside in 0.0..1.0, across in 0.0..1.0) {
        let credit = Credit { gamma_step: inside, gamma_episode: across, ..Credit::default() };
        let rewards = credit.rewards(&episodes);
        let from = |episode: usize, made: usize| {
            let (mut sum, mut discount) = (0.0, 1.0);
            for later in episode..episodes.len() {
                let to_come = episodes[later].moves.len() - 1 - if later == episode { made } else { 0 };
                discount *= f64::powi(inside, to_come as i32);
                sum += discount * rewards[later];
                discount *= across;
            }
            sum
        };
        let mut expected = Vec::new();
        for (episode, record) in episodes.iter().enumerate() {
            expected.extend((0..record.moves.len()).map(|made| from(episode, made)));
            expected.extend(record.reflection.as_ref().map(|_| from(episode + 1, 0)));
        }
        check(&credit.returns(&episodes), &expected);
    }

    #[test]
    fn the_step_term_sums_to_zero_over_a_group(group in prop::collection::vec(any_meta(), 1..6)) {
        let sum = |step_weight| advantages(Credit { step_weight, ..Credit::default() }, &group).concat().iter().sum();
        check(&[sum(1.0)], &[sum(0.0)]);
    }

    #[test]
    fn the_order_of_a_group_does_not_matter(mut group in prop::collection::vec(any_meta(), 2..6)) {
        let mut before = advantages(Credit::default(), &group);
        before.reverse();
        group.reverse();
        check(&advantages(Credit::default(), &group).concat(), &before.concat());
    }

    #[test]
    fn equal_members_have_no_advantage(reward in -2.0..2.0, size in 1..9usize, divide_by_std: bool) {
        let group = vec![meta(&[(reward, vec![0, 1]), (0.3, vec![2])]); size];
        let found = advantages(Credit { divide_by_std, ..Credit::default() }, &group).concat();
        prop_assert_eq!(found, vec![0.0; 4 * size]);
    }
}

#[test]
fn an_episode_without_a_move_passes_its_reward_back() {
    // D = (0, 1, −1). The second episode's G is 1 − 0.6, which its notes and the first move share.
    let episodes = meta(&[(0.0, vec![0]), (1.0, vec![]), (0.0, vec![0])]);
    check(&Credit::default().returns(&episodes), &[0.24, 0.4, -1.0, -1.0]);
}

#[test]
fn a_round_term_is_the_round_s_reward_less_the_group_s_mean_for_it() {
    let episode = |rounds: &[usize], round_rewards: &[f64]| EpisodeRecord {
        moves: rounds.iter().map(|&round| MoveRecord { round, ..MoveRecord::default() }).collect(),
        round_rewards: round_rewards.to_vec(),
        ..EpisodeRecord::default()
    };
    let one = [episode(&[0, 0, 1], &[1.0, -2.0]), episode(&[0], &[5.0])];
    let other = [episode(&[0, 1], &[-1.0, 4.0]), episode(&[0], &[7.0])];
    // An episode of one round is paid by the episode term alone.
    let terms = Credit::default().round_terms(&[&one, &other], |_| 2.0);
    assert_eq!(terms, [vec![2.0, 2.0, -6.0, 0.0], vec![-2.0, 6.0, 0.0]]);
}
