//! The Design tab: the visitor makes an opponent, and sees how near the agent gets to the best
//! response.

use leptos::prelude::*;
use mage_core::{
    Opponent, Replay, Seed, Split,
    metrics::{Evaluation, Intervention, Report},
};
use mage_report::signed;

use super::sliders::{chance, with_chance};
use crate::{
    boards::{GameView, Slider, kuhn_view},
    engine::Engine,
    format::percent,
    job::{Job, pause},
    own_file::OwnFile,
    route::{Route, Tab},
    share, store,
    trials::Trials,
    undo::Undo,
    url_options::UrlOptions,
    views::chart::Chart,
};

const TRIALS: usize = 200;

#[component]
pub fn Design(game_view: &'static GameView, visible: Memo<bool>) -> impl IntoView {
    if game_view.sliders.is_empty() {
        let kuhn = Route { game_view: kuhn_view(), tab: Tab::Design }.href();
        let why = match game_view.game.is_solo() {
            true => "The agent is alone in this world, so there is no opponent to design.",
            false => "This game has no sliders with which to design an opponent.",
        };
        return view! { <p class="intro">{why} " Make one for " <a href=kuhn>"Kuhn poker"</a> "."</p> }.into_any();
    }
    let (options, model) =
        (expect_context::<UrlOptions>(), expect_context::<Engine>().agent(game_view.game));
    let (name, rules) = (share::file_name(game_view.game), game_view.settings(model, options));
    let (file, undo) = (OwnFile::of(game_view), expect_context::<Undo>());
    let opponent = Memo::new(move |_| {
        let members = [(Opponent::File { name: name.into(), text: file.get() }, 1.0)];
        game_view
            .game
            .population(&members)
            .map(|_| members[0].0.clone())
            .map_err(|error| error.to_string())
    });

    let (trials, job, measured) =
        (Trials::new(&["With its notes", "Without"]), Job::new(), StoredValue::new(None));
    Effect::new(move || {
        let (opponent, is_visible) = (opponent.get().ok(), visible.get());
        if measured.get_value() == opponent && untrack(|| trials.is_finished()) {
            return;
        }
        // The figures go at once, so that none is ever shown beside another opponent's file.
        job.stop();
        trials.clear();
        measured.set_value(opponent.clone());
        let Some(opponent) = opponent.filter(|_| is_visible) else { return };
        let (seats, seed) = (game_view.seats, options.seed.unwrap_or(0));
        let condition = |intervention| Evaluation {
            opponent: opponent.clone(),
            rules,
            seats,
            split: Split::Test,
            intervention,
            seed,
        };
        let conditions = [None, Some(Intervention::Blank)].map(condition).to_vec();
        job.start(async move {
            pause(250).await;
            trials.measure(model, conditions, TRIALS).await
        });
    });

    // The sliders can mend a file that they have made invalid, but not one that was typed.
    let slid = RwSignal::new(String::new());
    let is_locked = Memo::new(move |_| opponent.read().is_err() && *slid.read() != file.get());
    let slider = move |&slider: &Slider| {
        let value = Memo::new(move |_| chance(&file.get(), game_view.sliders, slider));
        let set = move |event| {
            let to = event_target_value(&event).parse().unwrap_or(0.0);
            slid.set(with_chance(&untrack(|| file.get()), game_view.sliders, slider, to));
            file.set(slid.get_untracked());
        };
        view! {
            <label class="slider">
                <span>{slider.2}</span>
                <input type="range" min="0" max="1" step="0.05" prop:value=value aria-valuetext=move || percent(value.get()) disabled=is_locked on:input=set />
                <b aria-hidden="true">{move || percent(value.get())}</b>
            </label>
        }
    };
    let opening = Job::new();
    let open = move |event| {
        let Some(picked) = store::picked(&event).pop() else { return };
        opening.start(async move {
            let fail = |cause: String| format!("{cause}. Your opponent is as it was.");
            if picked.size() > mage_games::MAX_FILE_BYTES as f64 {
                return Err(fail(format!(
                    "{} is over the limit of {} bytes",
                    picked.name(),
                    mage_games::MAX_FILE_BYTES
                )));
            }
            let text = store::read_text(picked.clone().into()).await?;
            let members = [(Opponent::File { name: picked.name(), text: text.clone() }, 1.0)];
            game_view.game.population(&members).map_err(|error| fail(error.to_string()))?;
            file.replace(text, undo);
            Ok(())
        });
    };
    let verdict = move || {
        let report = trials.reports.read()[0].clone();
        let score = report.expected(rules.episodes - 1)?;
        let tile = |label, value: String, error: Option<f64>| {
            view! { <div><dt>{label}</dt><dd>{value} <small>{error.map(|error| format!(" ± {error:.3}"))}</small></dd></div> }
        };
        Some(view! {
            {report.ceiling.map(|ceiling| tile("The ceiling, solved", signed(ceiling, 3), None))}
            {tile("The agent’s last episode", signed(score.mean, 3), Some(score.stderr))}
            {report.ceiling.map(|ceiling| match ceiling - score.mean {
                ..0.0 => tile("Short by", "nothing".into(), None),
                gap => tile("Short by", signed(gap, 3).replace('+', ""), Some(score.stderr)),
            })}
        })
    };
    let remark = move || {
        let report = &trials.reports.read()[0];
        let is_above = report
            .ceiling
            .zip(report.expected(rules.episodes - 1))
            .is_some_and(|(ceiling, it)| it.mean > ceiling);
        let luck = match game_view.game.tabular() {
            _ if is_above => {
                " The ceiling is the best average there is, so a score above it is luck, which more trials would remove."
            }
            Some(_) => {
                " The luck of the cards is taken out: each decision is scored by what it gives up against the best one."
            }
            None => "",
        };
        format!("In {}, ± one standard error.{luck}", game_view.game.unit())
    };
    let in_lab = move || {
        Some(model.link(&Replay::new(
            game_view.game,
            Some(opponent.get().ok()?),
            rules,
            game_view.seats.nth(0),
            Seed(1),
        )))
    };
    view! {
        <p class="intro">
            "Give an opponent its habits. The agent, who is told nothing, meets it two hundred times. Where it "
            "can, a solver works out the most that anyone could win. Can you make one that the agent misreads?"
        </p>
        <div class="halves design">
            <div class="card-panel designer">
                {game_view.sliders.iter().map(slider).collect_view()}
                <p class="hint" hidden=game_view.sliders_hint.is_empty()>{game_view.sliders_hint}</p>
                <label class="field file"><span>{name}</span><textarea rows="5" spellcheck="false" prop:value=move || file.get() on:input=move |event| file.set(event_target_value(&event)) /></label>
                {move || opponent.get().err().map(|cause| view! { <p class="error" role="alert">{cause}</p> })}
                {opening.failure()}
                <div class="controls">
                    <button on:click=move |_| store::save_text(name, &untrack(|| file.get()))>"Save"</button>
                    <label class="picker">"Open…" <input type="file" accept=".toml" on:change=open /></label>
                    <a class="button" href=in_lab>"Meet it in the lab"</a>
                </div>
            </div>
            <div>
                <dl class="figures">{verdict}</dl>
                <Chart title="Score by episode" unit=game_view.game.unit() plot=trials.plot(rules.episodes, Report::expected) />
                {trials.meter()}
                {job.failure()}
                <p class="hint">{remark}</p>
            </div>
        </div>
    }
    .into_any()
}
