//! `mage distill`: a warm start in which a model takes the scripted teacher's place.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mage_core::{Method, Teacher};
use mage_learn::{
    train::{DistillationData, Initialisation, Recipe},
    writes_generic_notes,
};
use serde_json::{Value, json};

use crate::{
    agent::Agent,
    device, endpoint,
    files::{self, cannot},
    games,
    models::{ModelArgs, Role},
    progress_bar, recipe, refuse,
    run_folder::{LESSONS, RunFolder, TEACHER},
    train::{self, Pace},
    transcripts::{self, LONGEST_LINE},
};

/// The version of `teacher.json`.
const FORMAT: u32 = 1;

#[derive(clap::Args)]
#[command(mut_arg("model", |arg| arg.long("teacher").alias("model")))]
pub struct Args {
    /// The student's: a TOML file, or a preset such as kuhn-student. Its warm start is the training
    #[arg(value_name = "CONFIG.toml|PRESET")]
    recipe: String,
    /// The folder for the teacher's transcripts, the metrics, the checkpoint and the student
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The meta-episodes that the teacher plays
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    transcripts: u32,
    #[command(flatten)]
    teacher: ModelArgs,
    #[command(flatten)]
    endpoint: endpoint::Args,
    /// Decides the teacher's games, and the student's first weights [default: the config's, else 0]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// Change one setting, like warm_start.steps=500. May be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    pace: Pace,
}

pub async fn run(mut args: Args) -> Result<()> {
    let recipe = recipe::load(&args.recipe, &args.set, None, Some(&args.out))?;
    if recipe.base.is_some() || recipe.model.lora().is_some() || !recipe.other_games.is_empty() {
        return Err(refuse(format!(
            "{}: a student is a new pocket model of one game, with no base, lora_rank or other_games",
            args.recipe
        )));
    }
    // That method ends with the warm start. `mage train --model` can take the student further.
    let seed = args.seed.map_or(recipe.seed, i64::cast_unsigned);
    let recipe = Recipe { seed, method: Method::Reflexion, ..recipe };
    // The recipe's own teacher decides which kind of note the student's tokenizer is made for.
    let is_tutored = recipe.warm_start.teacher() == Teacher::Tutor;
    args.teacher.prefers_tutored = is_tutored;
    let game = games::find_for(&recipe.game, is_tutored)?;
    let teacher = Agent::open(&args.teacher, &args.endpoint, game, Role::Mage).await?;
    if is_tutored && teacher.model().is_some_and(|it| writes_generic_notes(&it.tokenizer)) {
        return Err(refuse(format!(
            "{} writes generic notes, and this student is made for a tutor's; add --set \
             warm_start.teacher=generic",
            args.teacher.name()
        )));
    }
    let fleet = device::fleet(&[args.teacher.device], mage_model::Precision::F32)?;

    let folder = RunFolder::open(&args.out, &recipe)?;
    let identity = json!({
        "format": FORMAT,
        "teacher": args.teacher.name(),
        "temperature": teacher.settings().temperature,
        "transcripts": args.transcripts,
    });
    claim(&args.out, &folder, &identity)?;
    let mut lessons = DistillationData::new(game, &recipe, &recipe::opponents(&recipe)?)?;
    let taught =
        gather(&teacher, &mut lessons, &args.out.join(LESSONS), args.transcripts as usize).await;
    teacher.counts().inspect(|counts| eprintln!("{counts}"));
    taught?;
    drop(teacher);

    let mut origin = Initialisation::default();
    origin.lessons = Some(lessons);
    train::carry_on(recipe, origin, fleet, folder, args.pace).await
}

/// A folder holds the lessons of one teacher.
fn claim(out: &Path, folder: &RunFolder, identity: &Value) -> Result<()> {
    let path = out.join(TEACHER);
    if !path.exists() && !folder.checkpoint_path().exists() && !out.join(LESSONS).exists() {
        return files::write(&path, format!("{identity:#}\n").as_bytes());
    }
    let found = files::read_text(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
    match found.as_ref() == Some(identity) {
        true => Ok(()),
        false => Err(refuse(format!(
            "{} holds a run with another teacher, or none (see {TEACHER}); choose another --out",
            out.display()
        ))),
    }
}

/// Reads what the teacher has played, and has it play the rest. Each batch is saved at once, since an
/// endpoint's answers may have been paid for.
async fn gather(
    teacher: &Agent,
    lessons: &mut DistillationData,
    path: &Path,
    wanted: usize,
) -> Result<()> {
    let file = File::options().create(true).read(true).append(true).open(path);
    let mut file = file.map_err(|error| cannot("write", path, error))?;
    let (mut reader, mut line, mut whole) = (BufReader::new(&file), Vec::new(), 0);
    // A line without its end is one that a kill cut short.
    while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0
        && line.ends_with(b"\n")
    {
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() {
            let added = transcripts::episodes(text)
                .and_then(|it| lessons.add(it).map_err(|e| e.to_string()));
            let place = format!("transcript {}", lessons.count() + 1);
            added.map_err(|cause| {
                cannot("read", path, format!("{place}: {cause}; remove it and those after it"))
            })?;
        }
        whole += std::mem::take(&mut line).len() as u64;
    }
    if line.len() as u64 == LONGEST_LINE {
        let place = lessons.count() + 1;
        return Err(cannot(
            "read",
            path,
            format!("transcript {place} is over the limit of 64 MiB"),
        ));
    }
    file.set_len(whole)?;

    eprintln!("The teacher has played {} of {wanted} meta-episodes", lessons.count());
    let bar = progress_bar(wanted).with_position(lessons.count() as u64);
    while lessons.count() < wanted {
        // Always the same batches, since the last bits of a probability depend on its batch.
        let held = lessons.count() % teacher.batch();
        let first = lessons.count() - held;
        let played =
            teacher.play(lessons.evaluator(), first..wanted.min(first + teacher.batch())).await?;
        for meta in played.into_iter().skip(held) {
            let line = transcripts::line(lessons.count(), &meta, None);
            file.write_all(line.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
            lessons.add(meta.records().to_vec())?;
            bar.inc(1);
        }
    }
    Ok(())
}
