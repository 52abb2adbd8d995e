//! The lab: one meta-episode, with its memory open to surgery and its numbers to inspection.

mod files;
mod inside;
mod note_editor;
mod strategy;
mod surgery;

use leptos::{ev, prelude::*};
use mage_core::{Answer, Question, Replay, Transcript};
use mage_report::signed;
use serde::{Deserialize, Serialize};

pub use self::strategy::habits_shown;
use self::{files::Files, inside::Inside, surgery::Surgery};
use super::{controls::Matchup, notebook::Notebook, tone};
use crate::{
    address::{self, Options, Place, Tab},
    boards::Look,
    bout::Bout,
    engine::{Engine, ModelId, Role},
    job::Job,
    run::Next,
    share, store,
};

/// What is on the bench.
#[derive(Clone, Serialize, Deserialize)]
struct Specimen {
    transcript: Transcript,
    /// The rewards that it had before its memory was edited.
    before: Vec<f64>,
    /// Whether it began in a file, and not here.
    is_recorded: bool,
    /// Whether a link of the first format asked for the agent that a tutor taught.
    #[serde(default)]
    is_tutored: bool,
}

impl Specimen {
    /// The model that plays it, when `agent` is the page's.
    fn player(&self, agent: ModelId) -> ModelId {
        if self.is_tutored { agent.tutored() } else { agent.after(&self.transcript.episodes) }
    }

    fn link(&self, agent: ModelId) -> Option<String> {
        Some(self.player(agent).link(self.transcript.replay.as_ref()?))
    }
}

impl From<Transcript> for Specimen {
    fn from(transcript: Transcript) -> Self {
        Self { transcript, before: Vec::new(), is_recorded: false, is_tutored: false }
    }
}

/// One of the agent's moves or reflections.
#[derive(Clone, PartialEq)]
struct Step {
    episode: usize,
    /// The agent's situation; none for a reflection.
    situation: Option<String>,
    question: Question,
    answer: Answer,
}

/// A meta-episode that has come to rest, as the panels read it.
#[derive(Clone, Copy)]
struct Bench {
    look: &'static Look,
    model: ModelId,
    bout: Bout,
    transcript: Memo<Transcript>,
    steps: Memo<Vec<Step>>,
    is_recorded: bool,
}

#[component]
pub fn Lab(look: &'static Look, visible: Memo<bool>) -> impl IntoView {
    let (options, model) =
        (expect_context::<Options>(), expect_context::<Engine>().agent(look.game));
    let (matchup, key) = (Matchup::new(look), StoredValue::new(model.key("lab")));
    let draw = move || {
        let evaluation = untrack(|| matchup.evaluation()).ok()?;
        let luck = options.luck();
        let seat = evaluation.seats.nth((luck.0 % 2) as usize);
        let mut replay =
            Replay::new(look.game, Some(evaluation.opponent), evaluation.rules, seat, luck);
        replay.split = evaluation.split;
        Some(Specimen::from(Transcript::unplayed(replay)))
    };
    let opens = move |left: &Specimen| Bout::open(model, &left.transcript).is_ok();
    let left = store::recall::<Specimen>(&key.read_value()).filter(opens);
    let specimen = RwSignal::new(left.or_else(draw).expect("the default opponent is valid"));
    let (fault, own_link) =
        (RwSignal::new(None::<String>), StoredValue::new(Place { look, tab: Tab::Lab }.href()));
    let load = Callback::new(move |new: Specimen| {
        fault.set(None);
        specimen.set(new);
    });

    let follow_link = move |hash: &str| match hash
        .split_once('?')
        .map(|(_, query)| share::read(look.game, query))
    {
        Some(Ok((replay, is_tutored))) => {
            load.run(Specimen { is_tutored, ..Transcript::unplayed(replay).into() })
        }
        Some(Err(cause)) => fault.set(Some(format!(
            "That link cannot be opened: {cause}. The game that was open is still here."
        ))),
        None => {}
    };
    let here = Place { look, tab: Tab::Lab };
    // After a reload the address is that of the game which was left, and which may have come from a file.
    let left_link = specimen.read_untracked().link(model);
    if Place::read() == here && left_link != Some(address::hash()) {
        follow_link(&address::hash());
    }
    // The event's own address, since the effect below may have rewritten the page's by now.
    let listener = window_event_listener(ev::hashchange, move |event| {
        let (url, own) = (event.new_url(), own_link.get_value());
        let hash = url.find('#').map_or("", |start| &url[start..]);
        if Place::read() == here && hash != own {
            follow_link(hash);
            address::replace_hash(&own);
        }
    });
    on_cleanup(move || listener.remove());

    let current = RwSignal::new(None::<Transcript>);
    Effect::new(move || {
        let Some(transcript) = current.get() else { return };
        let specimen = Specimen { transcript, ..specimen.get_untracked() };
        own_link.set_value(specimen.link(model).unwrap_or_default());
        store::keep(&key.read_value(), &specimen);
        if visible.get() {
            address::replace_hash(&own_link.read_value());
        }
    });
    let bench = move || {
        let specimen = specimen.get();
        specimen.transcript.replay.iter().for_each(|replay| matchup.follow(replay));
        untrack(|| bench(look, specimen.player(model), specimen, current, load))
    };
    view! {
        <p class="intro">
            "One meta-episode, taken apart. Rewrite what the agent remembers and see its play change, or "
            "open any step and read exactly what the model read."
        </p>
        <div class="controls">
            {matchup.menus()}
            <button class="primary" on:click=move |_| draw().into_iter().for_each(|new| load.run(new))>"New meta-episode"</button>
            <Files look model current load fault />
        </div>
        {matchup.file()}
        {move || fault.get().map(|cause| view! { <p class="error" role="alert">{cause}</p> })}
        {bench}
    }
    .into_any()
}

fn steps(look: &Look, transcript: &Transcript) -> Vec<Step> {
    let (mut steps, sampling) =
        (Vec::new(), transcript.replay.as_ref().map(|it| it.luck.named("sampling")));
    let _ = transcript.retrace(look.game, |meta, answer| {
        let question = sampling.and_then(|sampling| meta.question(sampling));
        let is_move = meta.want() != mage_core::Want::Reflection;
        let (episode, situation) =
            (meta.records().len() - 1, is_move.then(|| meta.environment().situation()));
        steps.extend(question.map(|question| Step {
            episode,
            situation,
            question,
            answer: answer.clone(),
        }));
    });
    steps
}

fn bench(
    look: &'static Look,
    model: ModelId,
    Specimen { transcript, before, is_recorded, .. }: Specimen,
    current: RwSignal<Option<Transcript>>,
    load: Callback<Specimen>,
) -> AnyView {
    let (bout, job) = (Bout::open(model, &transcript).expect("it was checked"), Job::new());
    let (run, at_rest) = (bout.run, RwSignal::new(None::<Transcript>));
    let play = move || {
        job.start(async move {
            bout.play_out().await?;
            at_rest.set(Some(untrack(|| bout.transcript())));
            current.set(at_rest.get_untracked());
            Ok(())
        });
    };
    play();
    let is_replayed = !before.is_empty();
    let person = Callback::new(move |action| {
        if bout.take(action) {
            play();
        }
    });
    let has_rested = Memo::new(move |_| at_rest.read().is_some());
    let panels = move || {
        has_rested.get().then(|| {
            let transcript = Memo::new(move |_| at_rest.get().expect("it has come to rest"));
            let steps = Memo::new(move |_| steps(look, &transcript.read()));
            let bench = Bench { look, model, bout, transcript, steps, is_recorded };
            view! { {bout.has_notes().then(|| view! { <Surgery bench load /> })} <Inside bench /> }
        })
    };
    let episode = move |episode: usize| {
        let was = before.get(episode).copied();
        let score = move || {
            let reward = run.reward(episode)?;
            let was = was.filter(|was| *was != reward).map(|was| format!("was {}", signed(was, 2)));
            Some(view! { <small>{was}</small> <b class=tone(reward)>{signed(reward, 2)}</b> })
        };
        view! {
            <button
                aria-pressed=move || (run.shown.get().episode == episode).to_string()
                disabled=move || job.is_running() || run.meta.read().records().len() <= episode
                on:click=move |_| run.show(episode)
            >
                <span>{format!("Episode {}", episode + 1)}</span> {score}
            </button>
        }
    };
    let whom = match (bout.has_person(), look.game.is_solo()) {
        (true, _) => "Against you".to_owned(),
        (_, true) => "One task".to_owned(),
        _ => format!("Against {}", run.meta.read_untracked().task().describe()),
    };
    let state = move || match run.next() {
        _ if job.is_running() => " Playing…",
        Next::OpponentMove => " Your move.",
        _ if is_recorded && is_replayed => " Played on from a recorded start.",
        _ if is_recorded => " Recorded: these moves and notes come from the file.",
        _ => "",
    };
    view! {
        <p class="facing" role="status"><b>{whom}</b> ", with seed " {untrack(|| bout.replay()).luck.0} "." {state}</p>
        {(model.role == Role::Tutored).then(|| view! {
            <p class="hint tutored">
                "This game is played by an earlier agent, whose notes a script written for the game taught. "
                "Press “New meta-episode” to meet the present one."
            </p>
        })}
        {job.failure()}
        <div class="episodes" role="group" aria-label="The agent’s score by episode">
            {(0..run.rules.episodes).map(episode).collect_view()}
        </div>
        <div class="columns">{(look.board)(run, bout.has_person().then_some(person))} <Notebook run /></div>
        {panels}
    }
    .into_any()
}
