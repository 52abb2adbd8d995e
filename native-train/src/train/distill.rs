//! Distillation: a warm start in which a model, and not a script, is the teacher.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use futures::executor::block_on;
use mage_core::{Game, Method, Teacher, decode_text};
use mage_learn::{
    train::{DistillationData, Initialisation, Recipe, Wordings},
    writes_generic_notes,
};
use mage_model::{Chat, SavedModel, sha256};
use serde_json::{Value, json};

use super::{
    estimate::MemoryEstimate,
    options::TrainOptions,
    outcome::TrainOutcome,
    run_folder::RunFolder,
    start::{check_lora, find_initial_model},
    steps::Run,
};
use crate::{
    agent::Agent,
    error::{bad_input, cannot},
    eval::Player,
    event::{Event, Monitor},
    files, games,
    layout::{Role, TEACHER, TEACHER_TRANSCRIPTS},
    models::{self, ModelOptions, Source},
    recipe, toml_file,
    transcripts::{self, MAX_LINE_BYTES},
};

/// The version of `teacher.json`.
const FORMAT: u32 = 1;

/// The largest wordings file. A student needs thousands of sentences to learn to read.
const MAX_WORDINGS_BYTES: usize = 1 << 20;

/// The options of [`distill`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DistillOptions {
    /// The model or the endpoint that the student imitates. The default is the game's shipped agent.
    pub teacher: Player,
    /// The number of meta-episodes that the teacher plays. The default is 2,000.
    pub transcripts: usize,
    /// A file of English wordings, in which a pretrained student reads and writes the teacher's notes.
    pub wordings: Option<PathBuf>,
    /// Where the student trains, and for how long.
    pub training: TrainOptions,
}

impl Default for DistillOptions {
    fn default() -> Self {
        Self {
            teacher: Player::default(),
            transcripts: 2000,
            wordings: None,
            training: TrainOptions::default(),
        }
    }
}

/// Trains a student to imitate a teacher's meta-episodes, as `mage distill` does. The student is the
/// chat model that the recipe's `base` names, or else a new pocket model. A pocket student has only the
/// recipe's warm start, and a chat model goes on with the recipe's `mage.updates`.
///
/// The teacher's transcripts are kept in `out`, so a run that is resumed does not ask for them again.
pub fn distill(
    game: &'static dyn Game,
    recipe: &Recipe,
    out: &Path,
    options: &DistillOptions,
    on_event: impl FnMut(Event<'_>) -> ControlFlow<()>,
) -> Result<TrainOutcome> {
    let monitor = Monitor::new(on_event);
    check_recipe(recipe, options)?;
    let wordings = options.wordings.as_deref().map(read_wordings).transpose()?;
    // A pocket student's run ends after the warm start, since `mage train --model` can go on from it.
    let method = if recipe.base.is_some() { recipe.method } else { Method::Reflexion };
    let recipe = Recipe { method, ..recipe.clone() };
    // The recipe's scripted teacher decides which kind of note a pocket student's tokenizer is made for.
    let is_tutored = recipe.base.is_none() && recipe.warm_start.teacher() == Teacher::Tutor;
    let game = games::for_player(game, is_tutored);
    let training = &options.training;
    let source = find_initial_model(&recipe, &monitor)?;
    check_lora(&recipe, source.as_ref())?;
    let config = source.as_ref().map(|source| &source.config);
    let limit = training.memory_limit()?;
    MemoryEstimate::new(config, &recipe, training, limit)?.check(limit, &monitor)?;
    let (teacher, name) = load_teacher(game, &options.teacher, is_tutored, &monitor)?;
    if let Some((wordings, _)) = &wordings {
        let remote = || bad_input("--wordings needs a teacher that runs here, and no --endpoint");
        wordings.check(game, teacher.model().ok_or_else(remote)?)?;
    }
    let devices = training.open_devices(config, limit)?;
    training.check_devices(&devices, config, &recipe)?;
    let student = source.map(|source| read_student(&source, game, &monitor)).transpose()?;

    let (folder, metrics) = RunFolder::open(out, &recipe)?;
    let mut identity = json!({
        "format": FORMAT,
        "teacher": name,
        "temperature": teacher.settings().temperature,
        "transcripts": options.transcripts,
    });
    if let Some((_, digest)) = &wordings {
        identity["wordings_sha256"] = json!(digest);
    }
    record_teacher(&folder, &identity)?;
    let opponents = recipe::opponents(&recipe)?;
    opponents.iter().for_each(|(opponent, _)| crate::skipped_tasks::warn(game, opponent, &monitor));
    let mut data = DistillationData::new(game, &recipe, &opponents)?;
    let path = out.join(TEACHER_TRANSCRIPTS);
    let collected = collect(&teacher, &mut data, &path, options.transcripts, &monitor);
    // Requests may have been paid for, so they are reported even if the teacher failed.
    if let Some(counts) = teacher.endpoint_counts() {
        monitor.emit(Event::Info(&counts.to_string()));
    }
    collected?;
    if let (Some((wordings, _)), Agent::Local(model, _)) = (wordings, teacher) {
        block_on(data.reword(wordings, *model))?;
    }

    let mut initialisation = Initialisation::default();
    (initialisation.base, initialisation.lessons) = (student, Some(data));
    Run::open(game, &recipe, initialisation, devices, (folder, metrics), &monitor)?
        .train(training, &monitor)
}

/// Refuses the settings that would do nothing for this kind of student.
fn check_recipe(recipe: &Recipe, options: &DistillOptions) -> Result<()> {
    let (is_pretrained, warm_start) = (recipe.base.is_some(), &recipe.warm_start);
    let conflicts = [
        (!recipe.other_games.is_empty(), "a student learns one game, so leave out other_games"),
        (
            !is_pretrained && options.wordings.is_some(),
            "--wordings is for a pretrained student; name one with --set base=MODEL",
        ),
        (
            is_pretrained && warm_start.draws > Some(1),
            "a pretrained student learns the teacher's exact probabilities, so leave out \
             warm_start.draws",
        ),
        (
            is_pretrained && recipe.model.thought_tokens > Some(0),
            "a teacher's thoughts are not kept, so leave out model.thought_tokens",
        ),
        (
            recipe.model.lora().is_some() && is_pretrained && warm_start.muon == Some(true),
            "warm_start.muon works on whole weights, so it cannot go with model.lora_rank",
        ),
    ];
    conflicts.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, it)| Err(bad_input(it)))
}

/// Gives the wordings, and the SHA-256 of their file with its line ends made uniform.
fn read_wordings(path: &Path) -> Result<(Wordings, String)> {
    let text = files::read_text_up_to(path, MAX_WORDINGS_BYTES)?.replace("\r\n", "\n");
    Ok((toml_file::parse(&path.display().to_string(), &text)?, sha256(text.as_bytes())))
}

fn read_student(source: &Source, game: &dyn Game, monitor: &Monitor) -> Result<SavedModel> {
    let model = source.read(Role::Mage, monitor)?;
    models::require_game(&model, source.path(), game)?;
    if Chat::of(&model.tokenizer).is_none() {
        return Err(bad_input(format!(
            "a student is a new pocket model or a chat model, and {} has no chat template; leave out \
             base",
            source.path().display()
        )));
    }
    Ok(model)
}

/// Gives the teacher and its name. `is_tutored` says whether the student will write a tutor's notes.
fn load_teacher(
    game: &dyn Game,
    teacher: &Player,
    is_tutored: bool,
    monitor: &Monitor,
) -> Result<(Agent, String)> {
    let (agent, name) = match teacher {
        Player::Model(model) => {
            let model = ModelOptions { prefers_tutored: is_tutored, ..model.clone() };
            (Agent::local(game, Role::Mage, &model, monitor)?, model.name())
        }
        Player::Endpoint(endpoint) => (Agent::remote(game, endpoint)?, endpoint.model.clone()),
        Player::Script(_) => {
            return Err(bad_input(
                "distillation needs a model as its teacher; to imitate a script, train with the \
                 recipe's warm_start.teacher",
            ));
        }
    };
    if is_tutored && agent.model().is_some_and(|model| writes_generic_notes(&model.tokenizer)) {
        return Err(bad_input(format!(
            "{name} writes generic notes, but this student's recipe is for a tutor's notes; add --set \
             warm_start.teacher=generic"
        )));
    }
    Ok((agent, name))
}

/// Writes `teacher.json` into a new run's folder. Refuses an older run unless it has this teacher, since
/// the transcripts of two teachers must not be mixed.
fn record_teacher(folder: &RunFolder, identity: &Value) -> Result<()> {
    let path = folder.path.join(TEACHER);
    let transcripts = folder.path.join(TEACHER_TRANSCRIPTS);
    if !path.exists() && !folder.checkpoint_path().exists() && !transcripts.exists() {
        return files::write(&path, format!("{identity:#}\n").as_bytes());
    }
    let found = files::read_text(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
    if found.as_ref() != Some(identity) {
        return Err(bad_input(format!(
            "{} holds a run with another teacher or other wordings, or with no teacher (see {TEACHER}); choose another --out",
            folder.path.display()
        )));
    }
    Ok(())
}

/// Fills `data` with `total` meta-episodes: those in the file at `path`, and then new ones that the
/// teacher plays. Each batch is saved at once, since an endpoint's answers may have been paid for.
fn collect(
    teacher: &Agent,
    data: &mut DistillationData,
    path: &Path,
    total: usize,
    monitor: &Monitor,
) -> Result<()> {
    let file = File::options().create(true).read(true).append(true).open(path);
    let mut file = file.map_err(|error| cannot("write", path, error))?;
    read_saved(&file, path, data)?;

    let done = data.count();
    monitor.emit(Event::Info(&format!("The teacher has played {done} of {total} meta-episodes")));
    while data.count() < total {
        monitor.emit(Event::Played { done: data.count(), total });
        monitor.check()?;
        // A partly saved batch is played again from its start, because the last bits of a
        // probability depend on the rest of its batch.
        let already_saved = data.count() % teacher.batch_size();
        let first = data.count() - already_saved;
        let batch = first..total.min(first + teacher.batch_size());
        for meta in teacher.play(data.evaluator(), batch)?.into_iter().skip(already_saved) {
            let line = transcripts::line(data.count(), &meta, None);
            file.write_all(line.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
            data.add(meta.records().to_vec())?;
        }
    }
    monitor.emit(Event::Played { done: total, total });
    Ok(())
}

/// Adds the file's transcripts to `data`. A last line without a line break was cut short by a kill,
/// and is removed from the file.
fn read_saved(file: &File, path: &Path, data: &mut DistillationData) -> Result<()> {
    let (mut reader, mut line, mut intact_bytes) = (BufReader::new(file), Vec::new(), 0);
    while (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0
        && line.ends_with(b"\n")
    {
        let text = decode_text(&line);
        if !text.trim().is_empty() {
            let added = transcripts::episodes(text.trim())
                .and_then(|episodes| data.add(episodes).map_err(|error| error.to_string()));
            let place = format!("transcript {}", data.count() + 1);
            added.map_err(|cause| {
                cannot("read", path, format!("{place}: {cause}; remove it and those after it"))
            })?;
        }
        intact_bytes += std::mem::take(&mut line).len() as u64;
    }
    if line.len() as u64 == MAX_LINE_BYTES {
        let cause = format!("transcript {} is over the limit of 64 MiB", data.count() + 1);
        return Err(cannot("read", path, cause));
    }
    Ok(file.set_len(intact_bytes)?)
}
