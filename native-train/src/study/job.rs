//! One run of a study: a row and a seed, trained and then tested.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use mage_core::metrics::{Moments, Report};
use mage_learn::train::Recipe;
use serde::{Deserialize, Serialize};

use super::plan::{Study, slug};
use crate::{
    device::DeviceName,
    eval, files,
    models::Role,
    recipe,
    run_folder::{FLOAT, METRICS, RECIPE},
    train,
};

const OUTCOME: &str = "outcome.json";
/// A learning curve has this many points.
const STRETCHES: usize = 5;

pub struct Job {
    /// The name of its variant as the file has it, and of its row.
    pub family: String,
    pub variant: String,
    pub seed: u32,
    /// Runs that start from one another share this, and so a shard.
    pub chain: usize,
    recipe: Recipe,
    /// The recipe without this machine's paths, so that a shard's outcome counts on another.
    key: String,
    /// The flags of each test that a table needs.
    tests: Vec<String>,
    /// For each test that reads an opponent or task file, the hash of that file.
    test_files: BTreeMap<String, String>,
    folder: PathBuf,
}

/// All that the report needs of a run.
#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    key: String,
    /// The last episode's mean reward, in each stretch of the second stage.
    pub learning: Vec<f64>,
    /// By the flags of the test.
    pub reports: BTreeMap<String, Report>,
    /// The job's `test_files`, as they were when the reports were made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    test_files: BTreeMap<String, String>,
}

/// Every setting and flag is checked here, before anything is trained.
pub fn all(study: &Study, out: &Path) -> Result<Vec<Job>> {
    let (mut jobs, mut chains) = (Vec::<Job>::new(), 0..);
    let folder_of = |row: &str, seed: u32| out.join(format!("{}_{seed}", slug(row)));
    // All the runs of a study are read in the format of one that has begun.
    let begun = study.variants.iter().find_map(|variant| {
        let (rows, seeds) = (variant.rows(), study.seeds_of(variant));
        let mut folders =
            rows.iter().flat_map(|(row, _)| seeds.iter().map(|&seed| folder_of(row, seed)));
        folders.find(|folder| folder.join(RECIPE).exists())
    });
    for variant in &study.variants {
        let tables = study.tables.iter().filter(|table| table.variants.contains(&variant.name));
        let columns: Vec<_> =
            tables.flat_map(|table| &table.columns).map(|(test, _)| test).collect();
        let tests: Vec<_> =
            study.tests.iter().filter(|test| columns.contains(&&test.name)).collect();
        for (name, set) in variant.rows() {
            let set = [&study.set[..], &set].concat();
            let recipe = recipe::load(&study.recipe, &set, None, begun.as_deref())
                .with_context(|| format!("variant {name:?}"))?;
            let base = recipe.base.as_deref().filter(|_| variant.after.is_none());
            let base = base.map(|path| crate::models::read(path.as_ref())).transpose()?;
            let base_hash =
                base.map_or_else(String::new, |base| mage_model::sha256(&base.to_files().weights));
            for &seed in study.seeds_of(variant) {
                let mut recipe = Recipe { seed: seed.into(), ..recipe.clone() };
                let opponents = recipe::opponents(&recipe)?.into_iter().map(
                    |(opponent, weight)| match opponent {
                        mage_core::Opponent::Named(text)
                        | mage_core::Opponent::File { text, .. } => (text, weight),
                    },
                );
                let portable =
                    Recipe { base: None, opponents: opponents.collect(), ..recipe.clone() };
                let mut key = toml::to_string(&portable)?;
                let chain = match &variant.after {
                    None => {
                        key += &base_hash;
                        chains.next().unwrap_or_default()
                    }
                    Some(after) => {
                        let earlier = || jobs.iter().filter(|job| job.variant == *after);
                        let parent =
                            earlier().find(|job| job.seed == seed).or_else(|| earlier().next());
                        let parent = parent.ok_or_else(|| {
                            anyhow!(
                                "variant {name:?} comes after {after:?}, which is no earlier one"
                            )
                        })?;
                        recipe.base = Some(
                            parent.folder.join(FLOAT).join(Role::Mage.name()).display().to_string(),
                        );
                        key += &parent.key;
                        parent.chain
                    }
                };
                let mut job = Job {
                    family: variant.name.clone(),
                    variant: name.clone(),
                    seed,
                    chain,
                    recipe,
                    key: mage_model::sha256(key.as_bytes()),
                    tests: tests.iter().map(|test| test.flags.clone()).collect(),
                    test_files: BTreeMap::new(),
                    folder: folder_of(&name, seed),
                };
                for test in &tests {
                    let checked = job
                        .eval_args(&test.flags, DeviceName::CPU)
                        .and_then(|args| args.evaluation());
                    let evaluation = checked.with_context(|| format!("test {:?}", test.name))?;
                    if let mage_core::Opponent::File { text, .. } = evaluation.opponent {
                        job.test_files
                            .insert(test.flags.clone(), mage_model::sha256(text.as_bytes()));
                    }
                }
                jobs.push(job);
            }
        }
    }
    Ok(jobs)
}

impl Job {
    /// None until it has been trained and has taken every test.
    pub fn outcome(&self) -> Option<Outcome> {
        self.saved()
            .filter(|outcome| self.tests.iter().all(|flags| outcome.reports.contains_key(flags)))
    }

    /// Does what is left to do, and saves after each part.
    pub async fn run(&self, device: DeviceName) -> Result<()> {
        let save = |outcome: &Outcome| {
            files::write(&self.folder.join(OUTCOME), &serde_json::to_vec(outcome)?)
        };
        let mut outcome = match self.saved() {
            Some(outcome) => outcome,
            None if self.stored().is_some() => {
                return Err(crate::refuse(format!(
                    "{} holds a run with other settings, or one whose base model or opponent file has \
                     changed; remove it, or choose another --out",
                    self.folder.display()
                )));
            }
            None => {
                train::train(
                    self.recipe.clone(),
                    &self.folder,
                    &device.into(),
                    train::Pace::default(),
                )
                .await?;
                Outcome { key: self.key.clone(), learning: self.learning()?, ..Outcome::default() }
            }
        };
        outcome.test_files.extend(self.test_files.clone());
        save(&outcome)?;
        for flags in &self.tests {
            if !outcome.reports.contains_key(flags) {
                outcome.reports.insert(
                    flags.clone(),
                    eval::measure(&self.eval_args(flags, device)?).await?.report,
                );
                save(&outcome)?;
            }
        }
        Ok(())
    }

    fn stored(&self) -> Option<Outcome> {
        serde_json::from_slice(&std::fs::read(self.folder.join(OUTCOME)).ok()?).ok()
    }

    /// The stored outcome, if it is this run's, without the reports on files that have changed since.
    fn saved(&self) -> Option<Outcome> {
        let mut outcome = self.stored().filter(|outcome| outcome.key == self.key)?;
        for (flags, hash) in &self.test_files {
            if outcome.test_files.get(flags) != Some(hash) {
                outcome.reports.remove(flags);
            }
        }
        Some(outcome)
    }

    /// A test's own flags come last, so they may name another game.
    fn eval_args(&self, flags: &str, device: DeviceName) -> Result<eval::Args> {
        let Recipe { game, method, seed, .. } = &self.recipe;
        // The control is the run's base model, whatever its method.
        let is_control = flags.split_whitespace().any(|flag| flag == "--control");
        let method = if is_control { String::new() } else { format!("--method {method}") };
        let ours = format!("{method} --seed {seed} --device {device}");
        let words = |text| str::split_whitespace(text).map(Into::into);
        let spaced = ["--game".into(), game.into(), "--model".into(), self.folder.clone().into()];
        eval::Args::from_words(words(&ours).chain(spaced).chain(words(flags)))
    }

    fn learning(&self) -> Result<Vec<f64>> {
        let reward = |line: &str| {
            let line: serde_json::Value = serde_json::from_str(line).ok()?;
            line["batch"]["episodes"].as_array()?.last()?["mean"].as_f64()
        };
        let rewards: Vec<f64> = std::fs::read_to_string(self.folder.join(METRICS))?
            .lines()
            .filter_map(reward)
            .collect();
        let (length, stretches) = (rewards.len(), STRETCHES.min(rewards.len()));
        let stretch = |at: usize| &rewards[at * length / stretches..(at + 1) * length / stretches];
        Ok((0..stretches)
            .map(|at| stretch(at).iter().copied().collect::<Moments>().mean())
            .collect())
    }
}
