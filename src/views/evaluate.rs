//! The Evaluate tab: hundreds of meta-episodes with the memory kept, blanked and swapped, beside
//! the strongest untrained control.

use leptos::prelude::*;
use mage_core::{
    MemoryMode, Opponent, Rules, Split,
    metrics::{Evaluation, Intervention, Report},
};
use mage_report::signed;

use super::{
    chart::Chart,
    controls::{Matchup, Menu},
};
use crate::{
    boards::GameView,
    control::Control,
    engine::{Engine, ModelId, Role},
    job::Job,
    trials::Trials,
    undo::rebuilt_on_change,
    url_options::UrlOptions,
};

/// The last condition is the untrained control. A game that has none leaves it out.
const CONDITIONS: [(Option<Intervention>, &str); 4] = [
    (None, "Memory kept"),
    (Some(Intervention::Blank), "Blanked"),
    (Some(Intervention::Swap), "Swapped"),
    (None, "Untrained"),
];

#[component]
pub fn Evaluate(game_view: &'static GameView) -> impl IntoView {
    let (options, engine) = (expect_context::<UrlOptions>(), expect_context::<Engine>());
    let agent = engine.agent(game_view.game).role;
    let (matchup, role, trials) =
        (Matchup::new(game_view), RwSignal::new(agent), RwSignal::new(500));
    let base = ModelId::base(game_view.game.name());
    let control_flags = base.and_then(|base| Control::of(base.game)).map(|control| control.flags());
    let has_control = control_flags.is_some();
    let conditions = &CONDITIONS[..CONDITIONS.len() - usize::from(!has_control)];
    let names: Vec<_> = conditions.iter().map(|&(_, name)| name).collect();
    let measured = Trials::new(&names).ending_with_control(has_control);
    let models = [agent].into_iter().chain(base.map(|base| base.role));
    let models: Vec<_> = models.map(|role| (role, role.title())).collect();
    let model = move || ModelId { game: game_view.game.name(), role: role.get() };
    let (job, is_solo) = (Job::new(), game_view.game.is_solo());
    let episodes = game_view.settings(model(), options).episodes;

    let evaluation = move || {
        let mut evaluation = matchup.evaluation()?;
        evaluation.rules.memory = engine.memory(model());
        Ok::<_, String>(evaluation)
    };
    let shown = move || evaluation().ok().map(|it| command(game_view, model(), &it, trials.get()));
    let measure = move || async move {
        let evaluation = untrack(evaluation)?;
        let mut all = Vec::from_iter(
            conditions
                .iter()
                .map(|&(intervention, _)| Evaluation { intervention, ..evaluation.clone() }),
        );
        if let Some(control) = all.get_mut(CONDITIONS.len() - 1) {
            control.rules.memory = MemoryMode::Reflection;
        }
        measured.measure(untrack(model), all, trials.get_untracked()).await
    };
    let reset_on_change = rebuilt_on_change(
        "The figures were of other settings.",
        Memo::new(move |_| (matchup.choice(), role.get(), trials.get())),
        move |(choice, old_role, old_trials)| {
            matchup.choose(choice);
            role.set(old_role);
            trials.set(old_trials);
        },
        move |earlier| {
            job.stop();
            earlier.map_or_else(|| measured.clear(), |earlier| measured.restore(earlier));
            Some((().into_any(), Box::new(move || measured.measurements()) as _))
        },
    );
    let toggle =
        move |_| if untrack(|| job.is_running()) { job.stop() } else { job.start(measure()) };

    let plot = measured.plot(episodes, Report::scored);
    let (title, unit, elsewhere) = match is_solo {
        true => ("Solved so far", "share of tasks", "on another task."),
        false => ("Score by episode", game_view.game.unit(), "against someone else."),
    };

    view! {
        <p class="intro">
            "Do the notes do the work? Each trial is played with the same luck with the agent’s own "
            "notes, with none, and with notes that it wrote " {elsewhere}
            {has_control.then_some(" Did training do any? The untrained model plays it too, with as much help as we can give it.")}
        </p>
        <div class="controls">
            {matchup.menus()}
            <Menu label="Model" value=role options=models />
            <Menu label="Trials" value=trials options=vec![(100, "100"), (500, "500"), (2000, "2,000")] />
            <div class="actions">
                <button class="primary" on:click=toggle>{move || if job.is_running() { "Stop" } else { "Run" }}</button>
            </div>
        </div>
        {matchup.details()}
        {job.failure()}
        {reset_on_change}
        <div class="results">
            <Chart title unit plot />
            <div>
                <Show when=move || measured.planned.get() != 0 fallback=|| view! { <p class="waiting">"Press Run. The results appear as they come."</p> }>
                    {measured.meter()}
                    {move || table(&measured.reports.read(), episodes, is_solo)}
                    <p class="hint">"In " {if is_solo { "percent of the tasks" } else { game_view.game.unit() }} ", ± one standard error. The same trials from a terminal:"</p>
                    <pre>{shown}</pre>
                    <details class="hint control" hidden=!has_control>
                        <summary>"What “untrained” means"</summary>
                        "It is the shipped base model, at the temperature and with the plan that did best on validation "
                        "seeds, with this game’s default settings. Its flags are "
                        <code>{control_flags.clone()}</code> ". For other settings, "
                        <code>"--control"</code> " chooses again."
                    </details>
                </Show>
                <p class="hint" hidden=is_solo>
                    "The " <b>"floor"</b> " is the best score for a player who ignores who it is facing, and the "
                    <b>"ceiling"</b> " the best for one who knows. A solver works them out, where it can."
                </p>
            </div>
        </div>
    }
    .into_any()
}

fn table(reports: &[Report], episodes: usize, is_solo: bool) -> AnyView {
    let row = |episode: usize| {
        let cell = |report: &Report| {
            let score = report.episodes.get(episode);
            let text = score.map(|score| match is_solo {
                true => (
                    format!("{:.1}%", 100.0 * score.mean),
                    format!(" ± {:.1}", 100.0 * score.stderr),
                ),
                false => (signed(score.mean, 3), format!(" ± {:.3}", score.stderr)),
            });
            view! { <td>{text.map(|(mean, error)| view! { {mean}<small>{error}</small> })}</td> }
        };
        view! { <tr><th scope="row">{episode + 1}</th>{reports.iter().map(cell).collect_view()}</tr> }
    };
    let notes = reports[0].reflections;
    let facts = (notes.count > 0).then(|| {
        let [formed, truthful] = [notes.well_formed, notes.truthful].map(|share| 100.0 * share);
        format!(
            "Of {} notes, {formed:.1}% were well formed and {truthful:.1}% had every fact right.",
            notes.count
        )
    });
    view! {
        <div class="scroll" tabindex="0" role="region" aria-label="The scores"><table class="scores final">
            <thead><tr><th>{if is_solo { "Solved by episode" } else { "Episode" }}</th>{CONDITIONS[..reports.len()].iter().map(|&(_, name)| view! { <th>{name}</th> }).collect_view()}</tr></thead>
            <tbody>{(0..episodes).map(row).collect_view()}</tbody>
        </table></div>
        <p class="facts">{facts}</p>
    }
    .into_any()
}

/// The `mage eval` command that plays the same trials. It holds no text that the visitor typed, so
/// it is safe to paste into a shell.
fn command(game_view: &GameView, model: ModelId, evaluation: &Evaluation, trials: usize) -> String {
    let is_solo = game_view.game.is_solo();
    let Evaluation { opponent, rules, seats, seed, split, .. } = evaluation;
    let (Opponent::Named(name) | Opponent::File { name, .. }) = opponent;
    let usual = Rules::default();
    let flags = [
        Some(format!("mage eval --game {}", model.game)),
        Some(match opponent {
            Opponent::File { .. } if is_solo => format!("--task {name}"),
            _ => format!("--opponent {name}"),
        }),
        (!is_solo && game_view.has_seats).then(|| format!("--seat {seats}")),
        (*split != Split::Test).then(|| format!("--split {split}")),
        Some(format!("--trials {trials}")),
        (model.role == Role::Base).then(|| "--method reflexion".into()),
        (model.role == Role::Custom).then(|| "--model DIR".into()),
        (rules.memory != usual.memory).then(|| format!("--memory {}", rules.memory)),
        (rules.episodes != usual.episodes).then(|| format!("--episodes {}", rules.episodes)),
        (rules.hands != usual.hands).then(|| format!("--hands {}", rules.hands)),
        (*seed != 0).then(|| format!("--seed {seed}")),
    ];
    flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
