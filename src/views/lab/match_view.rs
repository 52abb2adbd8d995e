//! The lab's meta-episode: its board and notebook and, once play has come to rest, its panels.

use leptos::prelude::*;
use mage_core::Transcript;
use mage_report::signed;

use super::{
    memory_editor::MemoryEditor,
    state::{InspectedMatch, LabState, OpenMatch, steps},
    step_inspector::StepInspector,
};
use crate::{
    boards::{GameView, draw_board},
    engine::{ModelId, Role},
    format::reward_class,
    job::Job,
    playback::Next,
    saved_match::SavedMatch,
    views::notebook::Notebook,
};

pub fn match_view(
    game_view: &'static GameView,
    model: ModelId,
    LabState { transcript, before, is_recorded, is_picked, .. }: LabState,
    OpenMatch { settled: current, drafts, .. }: OpenMatch,
    load: Callback<LabState>,
) -> AnyView {
    let (saved_match, job) =
        (SavedMatch::open(model, &transcript).expect("it was checked"), Job::new());
    let (playback, settled) = (saved_match.playback, RwSignal::new(None::<Transcript>));
    let play = move || {
        job.start(async move {
            saved_match.play_out().await?;
            settled.set(Some(untrack(|| saved_match.transcript())));
            current.set(settled.get_untracked());
            Ok(())
        });
    };
    play();
    let is_replayed = !before.is_empty();
    let person = Callback::new(move |action| {
        if saved_match.play_person(action) {
            play();
        }
    });
    let has_settled = Memo::new(move |_| settled.read().is_some());
    let panels = move || {
        has_settled.get().then(|| {
            let transcript = Memo::new(move |_| settled.get().expect("it has come to rest"));
            let steps = Memo::new(move |_| steps(game_view, &transcript.read()));
            let inspected = InspectedMatch { game_view, model, saved_match, transcript, steps, drafts, is_recorded };
            view! { {saved_match.has_notes().then(|| view! { <MemoryEditor inspected load /> })} <StepInspector inspected /> }
        })
    };
    let episode = move |episode: usize| {
        let was = before.get(episode).copied();
        let score = move || {
            let reward = playback.reward(episode)?;
            let was = was.filter(|was| *was != reward).map(|was| format!("was {}", signed(was, 2)));
            Some(
                view! { <small>{was}</small> <b class=reward_class(reward)>{signed(reward, 2)}</b> },
            )
        };
        view! {
            <button
                aria-pressed=move || (playback.shown.get().episode == episode).to_string()
                disabled=move || job.is_running() || playback.meta.read().records().len() <= episode
                on:click=move |_| playback.show(episode)
            >
                <span>{format!("Episode {}", episode + 1)}</span> {score}
            </button>
        }
    };
    let whom = match (saved_match.has_person(), game_view.game.is_solo()) {
        (true, _) => "Against you".to_owned(),
        (_, true) => "One task".to_owned(),
        _ => format!("Against {}", untrack(|| playback.opponent_name())),
    };
    let status = move || match playback.next() {
        _ if job.is_running() => " Playing…",
        Next::OpponentMove => " Your move.",
        _ if is_recorded && is_replayed => " Played on from a recorded start.",
        _ if is_recorded => " Recorded: these moves and notes come from the file.",
        _ if is_picked => {
            " It was picked from several, as one in which the note matters: try deleting it, below."
        }
        _ => "",
    };
    let unit =
        (!game_view.game.is_solo()).then(|| format!(" Scores are in {}.", game_view.game.unit()));
    view! {
        <p class="facing" role="status"><b>{whom}</b> ", with seed " {untrack(|| saved_match.replay()).luck.0} "." {status} {unit}</p>
        {(model.role == Role::Tutored).then(|| view! {
            <p class="hint tutored">
                "This game is played by an earlier agent, whose notes a script written for the game taught. "
                "Press “New meta-episode” to meet the present one."
            </p>
        })}
        {job.failure()}
        <div class="episodes" role="group" aria-label="The agent’s score by episode">
            {(0..playback.rules.episodes).map(episode).collect_view()}
        </div>
        <div class="columns">{draw_board(game_view, playback, saved_match.has_person().then_some(person))} <Notebook playback /></div>
        {panels}
    }
    .into_any()
}
