//! Picks each group's opponent: from the population, by the curriculum, or from the league.

use std::{collections::BTreeMap, sync::Arc};

use mage_core::{Game, MetaEpisode, PolicyTable, Population, Seed, Split, Task};
use serde::{Deserialize, Serialize};

use super::recipe::Recipe;

/// The curriculum picks among this many draws from the population.
const CANDIDATES: usize = 8;
/// The weight of each new group in the running mean of a regret.
const REGRET_RATE: f64 = 0.1;

/// The state of the curriculum and of the league.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Standings {
    /// For each family of opponents, the running mean of the final episode's regret.
    regrets: BTreeMap<String, f64>,
    /// Frozen copies of the agent, oldest first.
    pub league: Vec<PolicyTable>,
}

impl Standings {
    /// Adds a group's regrets to the running means. Where no solver gives a ceiling, the reward of
    /// the group's best member stands in for it.
    pub fn record(&mut self, group: &[&MetaEpisode]) {
        let finals = group.iter().map(|meta| (meta, &meta.records()[meta.records().len() - 1]));
        let best = finals.clone().map(|(_, last)| last.reward()).fold(f64::MIN, f64::max);
        for (meta, last) in finals {
            let shortfall = || meta.task().ceiling(meta.seat()).unwrap_or(best) - last.reward();
            let regret = last.regret.unwrap_or_else(shortfall);
            let mean = self.regrets.entry(meta.task().family()).or_insert(regret);
            *mean += REGRET_RATE / group.len() as f64 * (regret - *mean);
        }
    }
}

/// Draws the tasks of one update.
pub(super) struct Matchmaker<'a> {
    pub game: &'a dyn Game,
    pub population: &'a dyn Population,
    pub recipe: &'a Recipe,
    pub standings: &'a Standings,
    /// The index of the update, counted from 0.
    pub update: usize,
}

impl Matchmaker<'_> {
    /// One task for each member of the group with this seed.
    pub fn tasks(&self, seed: Seed) -> Vec<Arc<dyn Task>> {
        let size = self.recipe.mage.group_size;
        if self.recipe.mage.mixed_groups {
            (0..size).map(|member| self.task(seed.named("mixed").nth(member))).collect()
        } else {
            vec![self.task(seed); size]
        }
    }

    fn task(&self, seed: Seed) -> Arc<dyn Task> {
        let (aids, league, mut rng) =
            (self.recipe.aids, &self.standings.league, seed.named("aids").rng());
        if let Some(game) =
            self.game.tabular().filter(|_| !league.is_empty() && rng.chance(aids.league))
        {
            let frozen = &league[rng.below(league.len())];
            return if rng.chance(0.5) { game.imitator(frozen) } else { game.exploiter(frozen) };
        }
        if seed.named("easy").rng().chance(self.recipe.mage.share_of_easy_tasks(self.update)) {
            return self.population.draw_easy(seed.named("task"));
        }
        if !rng.chance(aids.curriculum) {
            return self.population.draw(seed.named("task"), Split::Train);
        }
        let draw = |index| self.population.draw(seed.named("candidate").nth(index), Split::Train);
        let mut candidates: Vec<_> = (0..CANDIDATES).map(draw).collect();
        // A family that has not been met counts as a hard one.
        let regret = |task: &Arc<dyn Task>| {
            self.standings.regrets.get(&task.family()).map_or(1.0, |mean| mean.max(0.0))
        };
        let weights: Vec<f64> = candidates.iter().map(regret).collect();
        candidates.swap_remove(rng.weighted(&weights))
    }
}

#[cfg(test)]
mod tests {
    use mage_core::Opponent;
    use serde_json::{Value, json};

    use super::*;

    /// The families that 400 groups meet, against an even mix of `station` and `random`.
    fn groups(settings: Value, standings: &Standings) -> Vec<Vec<String>> {
        let (game, recipe) =
            (mage_games::game("kuhn").unwrap(), serde_json::from_value(settings).unwrap());
        let population = game
            .population(&["station", "random"].map(|name| (Opponent::Named(name.into()), 1.0)))
            .unwrap();
        let matchmaker =
            Matchmaker { game, population: &*population, recipe: &recipe, standings, update: 0 };
        (0..400)
            .map(|seed| matchmaker.tasks(Seed(seed)).iter().map(|task| task.family()).collect())
            .collect()
    }

    fn share(groups: &[Vec<String>], family: &str) -> f64 {
        groups.iter().filter(|group| group[0] == family).count() as f64 / 400.0
    }

    #[test]
    fn a_group_has_one_opponent_unless_groups_are_mixed() {
        let uniform = |mixed| {
            let groups = groups(
                json!({ "game": "kuhn", "mage": { "mixed_groups": mixed } }),
                &Standings::default(),
            );
            groups.iter().filter(|group| group.iter().all(|family| *family == group[0])).count()
        };
        assert_eq!(uniform(false), 400);
        assert!(uniform(true) < 12);
    }

    #[test]
    fn the_curriculum_leans_to_where_the_regret_is() {
        let standings = Standings {
            regrets: [("station".into(), 0.1), ("random".into(), 0.4)].into(),
            league: vec![],
        };
        let hard = |curriculum| {
            share(
                &groups(
                    json!({ "game": "kuhn", "aids": { "curriculum": curriculum } }),
                    &standings,
                ),
                "random",
            )
        };
        assert!((hard(0.0) - 0.5).abs() < 0.08 && (hard(1.0) - 0.77).abs() < 0.08);
    }

    #[test]
    fn the_league_takes_its_share_with_copies_and_their_exploiters() {
        let standings =
            Standings { league: vec![PolicyTable(vec![vec![0.5; 2]; 12])], ..Standings::default() };
        let groups = groups(json!({ "game": "kuhn", "aids": { "league": 0.4 } }), &standings);
        assert!(
            ["imitator", "exploiter"]
                .iter()
                .all(|family| (share(&groups, family) - 0.2).abs() < 0.06)
        );
    }
}
