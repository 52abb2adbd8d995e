//! The "Look inside" panel: each step's reward, return and advantage, and for the chosen step, the
//! prompt and the probability of every token.

use leptos::prelude::*;
use mage_core::{
    Answer, EpisodeRecord, StepInspection, TokenProbability, bonus::Bonus, credit::Credit,
};
use mage_report::signed;

use super::{
    odds::bar,
    state::{InspectedMatch, Step},
    unseen_play::PEERS,
};
use crate::{
    engine::Engine,
    format::{move_label, percent, reward_class},
    job::Job,
};

fn describe(step: &Step) -> String {
    match (&step.answer, &step.question.legal) {
        (Answer::Move { action, .. }, Some(legal)) => move_label(&legal[*action]).into(),
        (Answer::Reflection(text), _) if step.situation.is_some() => format!("types “{text}”"),
        (Answer::Reflection(_), _) => "writes its note".into(),
        (Answer::Move { .. }, None) => "takes the stock query".into(),
    }
}

/// How many groups are tried, in search of one whose advantages are not all zero.
const GROUPS: usize = 5;

/// The discount across episodes that the game's preset trains with.
fn gamma_episode(game: &str) -> f64 {
    let of_preset = || {
        let text = mage_games::preset(game)?.text;
        let preset = toml::de::DeTable::parse(text).ok()?.into_inner();
        text[preset.get("credit")?.get_ref().get("gamma_episode")?.span()].parse().ok()
    };
    of_preset().unwrap_or(Credit::default().gamma_episode)
}

fn advantages(credit: Credit, own: &[EpisodeRecord], peers: &[Vec<EpisodeRecord>]) -> Vec<f64> {
    let group: Vec<_> = [own].into_iter().chain(peers.iter().map(Vec::as_slice)).collect();
    credit.advantages(&group, Bonus::default()).swap_remove(0)
}

#[component]
pub(super) fn StepInspector(inspected: InspectedMatch) -> impl IntoView {
    let (engine, playback) = (expect_context::<Engine>(), inspected.saved_match.playback);
    let is_over =
        Memo::new(move |_| playback.meta.read().next_step() == mage_core::NextStep::Nothing);
    let (peers, grouping) = (RwSignal::new(Vec::<Vec<EpisodeRecord>>::new()), Job::new());
    // Advantages need seven more rollouts. A person cannot be asked for those, and a chat model
    // would take minutes.
    let has_group = !inspected.saved_match.has_person() && !engine.is_chat(inspected.model);
    let credit = Credit { gamma_episode: gamma_episode(inspected.model.game), ..Credit::default() };
    // The number of groups that were passed over.
    let passed = RwSignal::new(0);
    if has_group {
        grouping.start(async move {
            let (own, replay) =
                untrack(|| (inspected.transcript.get(), inspected.saved_match.replay()));
            let teaches = |peers: &[_]| {
                advantages(credit, &own.episodes, peers).iter().any(|it| it.abs() >= 0.005)
            };
            let mut played = engine.group(inspected.model, replay.clone(), PEERS).await?;
            if !teaches(&played) {
                played = engine.group(inspected.model, replay, GROUPS * PEERS).await?;
            }
            passed.set(played.chunks(PEERS).position(teaches).unwrap_or(GROUPS));
            peers.set(
                played
                    .chunks(PEERS)
                    .nth(passed.get_untracked() % GROUPS)
                    .unwrap_or_default()
                    .into(),
            );
            Ok(())
        });
    }
    let group = move || {
        let last = |episodes: &[EpisodeRecord]| {
            signed(episodes.last().map_or(0.0, EpisodeRecord::reward), 2)
        };
        let others = Vec::from_iter(peers.read().iter().map(|it| last(it)));
        let remark = match passed.get() {
            0 => String::new(),
            GROUPS => " Five groups were tried, and in each every try did as well as this one. Training learns nothing from such a group.".into(),
            count => format!(" This is group {}: in those before it every advantage was zero, which teaches nothing.", count + 1),
        };
        let own = last(&inspected.transcript.read().episodes);
        (!others.is_empty()).then(|| {
            format!(
                "This try ended on {own}, and the other seven on {}.{remark}",
                others.join(", ")
            )
        })
    };

    let (chosen, examined, job) =
        (RwSignal::new(None::<usize>), RwSignal::new(None::<StepInspection>), Job::new());
    let first_note =
        move || inspected.steps.read().iter().position(|step| step.situation.is_none());
    let chosen_now = Memo::new(move |_| chosen.get().or_else(first_note).unwrap_or(0));
    let step = Memo::new(move |_| inspected.steps.read().get(chosen_now.get()).cloned());
    Effect::new(move || {
        let Some(Step { question, answer, .. }) = step.get() else { return };
        job.start(async move {
            examined.set(Some(engine.examine(inspected.model, question, answer).await?));
            Ok(())
        });
    });

    let rows = move || {
        let (transcript, steps, peers) =
            (inspected.transcript.read(), inspected.steps.read(), peers.read());
        let own = &transcript.episodes[..];
        let (rewards, returns) = (credit.rewards(own), credit.returns(own));
        let advantages = advantages(credit, own, &peers);
        let number = |value: Option<f64>| {
            let value = value.filter(|_| is_over.get());
            view! { <td class=value.map(reward_class)>{value.map(|value| signed(value, 2))}</td> }
        };
        let row = |(at, step): (usize, &Step)| {
            let is_last_move = step.situation.is_some()
                && steps
                    .get(at + 1)
                    .is_none_or(|next| next.episode != step.episode || next.situation.is_none());
            let is_first = at == 0 || steps[at - 1].episode != step.episode;
            view! {
                <tr class:first=is_first>
                    <th scope="row">{step.episode + 1}</th>
                    <td>
                        <button aria-pressed=move || (chosen_now.get() == at).to_string() on:click=move |_| chosen.set(Some(at))>
                            <small class="clipped">{step.situation.clone()}</small> {describe(step)}
                        </button>
                    </td>
                    {number(is_last_move.then(|| rewards[step.episode]))}
                    {number(returns.get(at).copied())}
                    {number(advantages.get(at).copied().filter(|_| !peers.is_empty()))}
                </tr>
            }
        };
        steps.iter().enumerate().map(row).collect_view()
    };
    let waiting = move || (!is_over.get()).then_some(" These appear when the last episode ends.");
    view! {
        <section class="part inside" aria-label="Look inside">
            <h2>"Look inside"</h2>
            <div class="halves">
                <div>
                    <p class="hint">
                        "The " <b>"reward"</b> " is an episode’s score less the one before, paid on its last move. The "
                        <b>"return"</b> " passes it back to earlier steps, fading as it goes. The " <b>"advantage"</b>
                        {match has_group {
                            true => " compares a step with seven more tries at the same opponent and luck, sampled just now at temperature 1, as in training. Training makes the positive ones likelier.",
                            false => " needs seven more tries by the same players, so there is none here.",
                        }}
                        {waiting}
                    </p>
                    <p class="hint group">{group}</p>
                    {grouping.failure()}
                    <div class="scroll steps" tabindex="0" role="region" aria-label="The agent’s steps">
                        <table>
                            <thead><tr><th>"Ep."</th><th>"Step"</th><th>"Reward"</th><th>"Return"</th><th>"Advan\u{ad}tage"</th></tr></thead>
                            <tbody>{rows}</tbody>
                        </table>
                    </div>
                </div>
                <div class="examined" aria-busy=move || job.is_running().to_string()>
                    {job.failure()}
                    {move || examined.get().map(tokens)}
                </div>
            </div>
        </section>
    }
    .into_any()
}

fn tokens(StepInspection { prompt, answer, .. }: StepInspection) -> AnyView {
    let shown = |text: &str| text.replace('\n', "↵");
    let row = |token: TokenProbability| {
        let others = token
            .others
            .iter()
            .map(|(text, chance)| format!("{} {}", shown(text).trim(), percent(*chance)));
        view! {
            <tr>
                <td><code>{shown(&token.text)}</code></td>
                {bar(token.chance)}
                <td class="others">{others.collect::<Vec<_>>().join(" · ")}</td>
            </tr>
        }
    };
    view! {
        <h3>{format!("The exact prompt: {} tokens", prompt.len())}</h3>
        <pre class="tokens" tabindex="0" role="region" aria-label="The prompt">
            {prompt.into_iter().map(|token| view! { <span>{token}</span> }).collect_view()}
        </pre>
        <h3>"Its answer, token by token"</h3>
        <table class="answer">
            <thead><tr><th>"Token"</th><th>"Chance"</th><th>"Or else"</th></tr></thead>
            <tbody>{answer.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}
