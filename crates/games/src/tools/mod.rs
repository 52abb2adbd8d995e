//! Tools: each of a few tools turns one material into the next, and the agent must find out which.

use mage_core::{Game, Rng};

use crate::solo::{Facts, PROMPT, Solo, Tutor, WON, Wording, World, say};

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Solo::<Tools>::NEW;

/// The names of the tools.
pub const TOOLS: [&str; 6] = ["kiln", "saw", "press", "acid", "lathe", "magnet"];
const MATERIALS: [&str; 8] = ["ore", "sand", "glass", "wire", "resin", "foil", "amber", "jade"];
/// The most steps in an episode.
pub const STEPS: usize = 5;
/// The number of tools in a chain: in the usual splits, and in the `ood` split.
const LINKS: [usize; 2] = [3, 4];

const OPENING: [&str; 2] = ["\nTurn", " into"];
const USE: &str = " use";
const NOTHING: &str = " it has no effect on that.";
const BECOMES: &str = " it becomes";

/// One use of a tool on a material.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trial {
    /// An index into [`TOOLS`].
    pub tool: usize,
    pub material: &'static str,
    /// The material that resulted, if the tool worked.
    pub made: Option<&'static str>,
}

fn item(tool: usize, material: &str) -> String {
    [" ", TOOLS[tool], " on ", material, ","].concat()
}

/// A task of Tools, and the state of one episode of it.
#[derive(Debug, Clone)]
pub struct Tools {
    /// The materials of the chain, from the input to the goal.
    materials: Vec<&'static str>,
    /// For each material but the last, the tool that works on it. No tool works on two materials.
    chain: Vec<usize>,
    trials: Vec<Trial>,
}

impl Tools {
    /// The material that the agent starts with.
    pub fn input(&self) -> &'static str {
        self.materials[0]
    }

    /// The material that the agent must make.
    pub fn goal(&self) -> &'static str {
        self.materials[self.chain.len()]
    }

    /// The steps of this episode so far.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    fn stage(&self) -> usize {
        self.trials.iter().filter(|trial| trial.made.is_some()).count()
    }

    /// The material that the agent holds now.
    pub fn held(&self) -> &'static str {
        self.materials[self.stage()]
    }

    /// The tools that are not ruled out: they have neither failed on the held material nor worked
    /// on any.
    fn open_tools(&self, known: &Facts) -> Vec<usize> {
        let is_open = |&tool: &usize| {
            !known.has_tried(&item(tool, self.held()))
                && !MATERIALS.iter().any(|other| known.has_found(&item(tool, other)))
        };
        (0..TOOLS.len()).filter(is_open).collect()
    }
}

/// The probability that an optimal player finishes a chain of `links` tools. It knows the first
/// `known` links, has `left` candidates for the next, and has `steps` steps in this episode and
/// `episodes` more episodes.
///
/// The optimal player repeats what has worked, and then tries a tool that is not ruled out. All
/// such tools are equally likely, and no other step gives any information.
fn best_win_probability(
    links: usize,
    known: usize,
    left: usize,
    steps: usize,
    episodes: usize,
) -> f64 {
    match (steps, episodes) {
        _ if known == links => 1.0,
        (0, 0) => 0.0,
        (0, _) => best_win_probability(links, known, left, STEPS - known, episodes - 1),
        _ => {
            let works = best_win_probability(
                links,
                known + 1,
                TOOLS.len() - known - 1,
                steps - 1,
                episodes,
            );
            let fails = (left > 1)
                .then(|| best_win_probability(links, known, left - 1, steps - 1, episodes));
            (works + (left - 1) as f64 * fails.unwrap_or(0.0)) / left as f64
        }
    }
}

impl World for Tools {
    type Action = usize;

    const NAME: &'static str = "tools";
    const TITLE: &'static str = "Tools";
    const RULES: &'static str = "\
        Turn the input into the goal within five steps. Some of the tools, used in a hidden \
        order, do it. Each works on one material only, and has no effect on any other.";
    const OUTCOMES: &'static [&'static str] = &[" I made it.", " I ran out of steps."];
    const HAS_DEMONSTRATOR: bool = true;
    const TUTOR: Option<Tutor<Self, Self::Action>> = Some(Tutor {
        wording: Wording {
            outcomes: Self::OUTCOMES,
            tried: [" Nothing came of", " and nothing worked."],
            found: [" I used", " but I used"],
            after_found: " which worked.",
            nothing: " I used nothing.",
            build_on: " I will repeat what worked and try the rest.",
        },
        is_item: Self::is_item,
        facts: Self::tutor_facts,
        action: Self::tutor_action,
        typing: None,
    });

    fn phrases() -> Vec<String> {
        let of_material = |material: &&'static str| {
            let uses = (0..TOOLS.len()).map(|tool| item(tool, material));
            uses.chain([format!(" {material}"), format!(" {material}.")]).collect::<Vec<_>>()
        };
        let fixed = OPENING.into_iter().chain([NOTHING, BECOMES]).map(str::to_owned);
        MATERIALS
            .iter()
            .flat_map(of_material)
            .chain(fixed)
            .chain([[PROMPT, USE].concat()])
            .collect()
    }

    fn generate(rng: &mut Rng, ood: bool) -> Self {
        let (mut materials, mut chain) = (MATERIALS.to_vec(), Vec::from_iter(0..TOOLS.len()));
        rng.shuffle(&mut materials);
        rng.shuffle(&mut chain);
        chain.truncate(LINKS[usize::from(ood)]);
        materials.truncate(chain.len() + 1);
        Self { materials, chain, trials: Vec::new() }
    }

    fn describe(&self) -> String {
        let links = self.chain.iter().zip(&self.materials);
        let links: String = links.map(|(&tool, material)| item(tool, material)).collect();
        format!("{} for {}", links.trim_start(), self.goal())
    }

    /// The number of tries that a player needs who always tests the tools in their listed order.
    fn difficulty(&self) -> usize {
        self.chain.iter().map(|tool| tool + 1).sum()
    }

    fn best_pass(&self, episodes: usize) -> Option<f64> {
        Some(best_win_probability(self.chain.len(), 0, TOOLS.len(), 0, episodes))
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        let (input, goal) = (format!(" {}", self.input()), format!(" {}.", self.goal()));
        say(text, &[OPENING[0], &input, OPENING[1], &goal]);
    }

    fn actions(&self) -> Vec<usize> {
        (0..TOOLS.len()).collect()
    }

    fn action_text(&self, tool: usize) -> String {
        [PROMPT, USE, " ", TOOLS[tool], " on ", self.held(), ","].concat()
    }

    fn step(&mut self, tool: usize, text: &mut Vec<String>) {
        let made = (self.chain[self.stage()] == tool).then(|| self.materials[self.stage() + 1]);
        self.trials.push(Trial { tool, material: self.held(), made });
        match made {
            Some(material) => say(text, &[BECOMES, &format!(" {material}.")]),
            None => say(text, &[NOTHING]),
        }
    }

    fn outcome(&self) -> Option<usize> {
        if self.held() == self.goal() {
            Some(WON)
        } else {
            (self.trials.len() == STEPS).then_some(1)
        }
    }

    fn observation(&self) -> String {
        format!("{} after {}", self.held(), self.trials.len())
    }

    fn demonstrate(&self) -> Vec<Vec<usize>> {
        vec![self.open_tools(&self.tutor_facts()), self.actions()]
    }
}

/// What the tutor needs.
impl Tools {
    fn is_item(text: &str) -> bool {
        let words = text.strip_prefix(' ').and_then(|t| t.strip_suffix(',')?.split_once(" on "));
        words.is_some_and(|(tool, material)| TOOLS.contains(&tool) && MATERIALS.contains(&material))
    }

    fn tutor_facts(&self) -> Facts {
        let mut facts = Facts::default();
        for trial in &self.trials {
            let (list, item) = match trial.made {
                Some(_) => (&mut facts.found, item(trial.tool, trial.material)),
                None => (&mut facts.tried, item(trial.tool, trial.material)),
            };
            if !list.contains(&item) {
                list.push(item);
            }
        }
        facts
    }

    /// The tutor repeats what it knows to work, and otherwise tries any tool that is not ruled out.
    fn tutor_action(&self, noted: &Facts, rng: &mut Rng) -> usize {
        let (mut known, all) = (self.tutor_facts(), self.actions());
        known.merge(noted);
        let open = self.open_tools(&known);
        let works = all.iter().copied().find(|&tool| known.has_found(&item(tool, self.held())));
        let choice = if open.is_empty() { &all } else { &open };
        works.unwrap_or_else(|| rng.pick(choice))
    }
}

#[cfg(test)]
mod tests {
    use mage_core::{Environment, Verdict::*};

    use super::*;
    use crate::solo::tests::{after, hides, judges};

    #[test]
    fn a_tool_works_on_its_own_material_alone() {
        let world =
            Tools { materials: MATERIALS[..4].to_vec(), chain: vec![1, 0, 2], trials: vec![] };
        let uses = ["use kiln on ore", "use saw on ore", "use saw on sand", "use kiln on sand"];
        assert!(after(&world, &[&uses[..], &["use press on glass"]].concat()).is_won());
        let note =
            |middle| format!("I ran out of steps. Nothing came of {middle} I will start over.");
        judges(
            &after(&world, &[&uses[..], &["use acid on glass"]].concat()),
            &[
                (&note("kiln on ore, but I used saw on ore, kiln on sand, which worked."), True),
                (&note("kiln on sand, but I used saw on ore, which worked."), False),
                (&note("kiln on ore, but I used press on glass, which worked."), False),
            ],
        );
    }

    #[test]
    fn the_opening_does_not_tell_the_chain() {
        hides(|world: &Tools| {
            let mut other = world.clone();
            other.chain.reverse();
            other.materials.swap(1, 2);
            other
        });
    }

    #[test]
    fn the_best_chance_is_what_a_perfect_memory_wins_over_all_chains() {
        let chains = (0..216).map(|n| vec![n / 36, n / 6 % 6, n % 6]);
        let chains: Vec<_> =
            chains.filter(|c| c[0] != c[1] && c[1] != c[2] && c[0] != c[2]).collect();
        for episodes in 1..=4 {
            let wins = |chain: &&Vec<usize>| {
                let materials = MATERIALS[..4].to_vec();
                let task = Tools { materials, chain: chain.to_vec(), trials: Vec::new() };
                let mut seen = Vec::<Trial>::new();
                (0..episodes).any(|_| {
                    let mut world = task.clone();
                    while world.outcome().is_none() {
                        let is_out = |tool| {
                            let mut trials = seen.iter().filter(|trial| trial.tool == tool);
                            trials.any(|t| (t.material == world.held()) != t.made.is_some())
                        };
                        world.step((0..6).find(|&tool| !is_out(tool)).unwrap(), &mut Vec::new());
                        seen.extend(world.trials.last());
                    }
                    world.outcome() == Some(WON)
                })
            };
            let share = chains.iter().filter(wins).count() as f64 / 120.0;
            assert!(
                (best_win_probability(3, 0, 6, 0, episodes) - share).abs() < 1e-12,
                "{episodes}"
            );
        }
        // One episode: 10 ways to spend at most five tries on three links.
        assert!((best_win_probability(3, 0, 6, 0, 1) - 10.0 / 120.0).abs() < 1e-12);
    }
}
