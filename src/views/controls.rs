//! Menus, and the choice of an opponent.

use leptos::prelude::*;
use mage_core::{Opponent, Replay, Rules, Seats, Split, metrics::Evaluation};
use mage_games::sokoban;

use crate::{
    boards::GameView, engine::Engine, own_file::OwnFile, share, undo::Undo, url_options::UrlOptions,
};

/// A menu whose choices are known by their indices.
pub fn select(
    label: &'static str,
    names: Vec<&'static str>,
    chosen: Signal<usize>,
    choose: Callback<usize>,
) -> AnyView {
    let option = |(at, &name): (usize, &&'static str)| {
        view! { <option value=name prop:selected=move || at == chosen.get()>{name}</option> }
    };
    let items = names.iter().enumerate().map(option).collect_view();
    let on_change = move |event| {
        let text = event_target_value(&event);
        names.iter().position(|name| *name == text).into_iter().for_each(|at| choose.run(at));
    };
    view! { <label class="field"><span>{label}</span><select on:change=on_change>{items}</select></label> }
        .into_any()
}

#[component]
pub fn Menu<T>(
    label: &'static str,
    value: RwSignal<T>,
    options: Vec<(T, &'static str)>,
) -> impl IntoView
where
    T: Copy + PartialEq + Send + Sync + 'static,
{
    let (values, names): (Vec<T>, _) = options.into_iter().unzip();
    let known = values.clone();
    let chosen = move || known.iter().position(|&it| it == value.get()).unwrap_or(0);
    select(label, names, Signal::derive(chosen), Callback::new(move |at| value.set(values[at])))
}

/// What the menus of a [`Matchup`] are set to.
#[derive(Clone, PartialEq)]
pub struct Choice {
    name: Option<&'static str>,
    /// The file's text, if it is in use.
    file: Option<String>,
    seats: Seats,
    split: Split,
}

/// The menus that choose the opponent and the agent's seat or, in a single-agent world, the tasks.
#[derive(Clone, Copy)]
pub struct Matchup {
    game_view: &'static GameView,
    rules: Rules,
    seed: u64,
    /// The named opponent, or `None` if the opponent is the one in `file`.
    name: RwSignal<Option<&'static str>>,
    /// The visitor's own file, or one that came with a link or a stored game.
    file: RwSignal<String>,
    own_file: OwnFile,
    seats: RwSignal<Seats>,
    split: RwSignal<Split>,
}

impl Matchup {
    pub fn new(game_view: &'static GameView) -> Self {
        let (options, own_file) = (expect_context::<UrlOptions>(), OwnFile::of(game_view));
        let file = RwSignal::new(own_file.get());
        Effect::watch(move || own_file.get(), move |text, _, _| file.set(text.clone()), false);
        Self {
            game_view,
            rules: game_view.settings(expect_context::<Engine>().agent(game_view.game), options),
            seed: options.seed.unwrap_or(0),
            name: RwSignal::new(Some(game_view.game.opponents()[0].name)),
            file,
            own_file,
            seats: RwSignal::new(game_view.seats),
            split: RwSignal::new(Split::Test),
        }
    }

    pub fn evaluation(self) -> Result<Evaluation, String> {
        Ok(Evaluation {
            opponent: self.opponent()?,
            rules: self.rules,
            seats: self.seats.get(),
            split: self.split.get(),
            intervention: None,
            seed: self.seed,
        })
    }

    pub fn choice(self) -> Choice {
        let (name, seats, split) = (self.name.get(), self.seats.get(), self.split.get());
        Choice { name, file: name.is_none().then(|| self.file.get()), seats, split }
    }

    pub fn choose(self, Choice { name, file, seats, split }: Choice) {
        self.name.set(name);
        file.into_iter().for_each(|text| self.file.set(text));
        self.seats.set(seats);
        self.split.set(split);
    }

    fn file_name(self) -> &'static str {
        share::file_name(self.game_view.game)
    }

    /// Sets the menus to what `replay` was started from.
    pub fn follow(self, replay: &Replay) {
        let named = self.game_view.game.opponents().iter().map(|info| info.name);
        match &replay.opponent {
            Some(Opponent::Named(name)) => {
                named.filter(|known| known == name).for_each(|name| self.name.set(Some(name)))
            }
            Some(Opponent::File { text, .. }) => {
                self.name.set(None);
                self.file.set(text.clone());
            }
            None => {}
        }
        self.split.set(if replay.split == Split::Ood { Split::Ood } else { Split::Test });
    }

    /// The chosen opponent or tasks. The error says what is wrong with the visitor's file.
    fn opponent(self) -> Result<Opponent, String> {
        if let Some(name) = self.name.get() {
            return Ok(Opponent::Named(name.to_owned()));
        }
        let members =
            [(Opponent::File { name: self.file_name().into(), text: self.file.get() }, 1.0)];
        self.game_view.game.population(&members).map_err(|error| error.to_string())?;
        let [(opponent, _)] = members;
        Ok(opponent)
    }

    pub fn menus(self) -> AnyView {
        let named = self.game_view.game.opponents().iter().map(|info| (Some(info.name), info.name));
        let own = (!self.game_view.sample_opponent.is_empty()).then_some((None, "your own…"));
        let choices: Vec<_> = named.chain(own).collect();
        if self.game_view.game.is_solo() {
            let splits = vec![(Split::Test, "as in training"), (Split::Ood, "out of distribution")];
            return view! {
                {(choices.len() > 1).then(|| view! { <Menu label="Tasks" value=self.name options=choices /> })}
                {self.game_view.has_ood_tasks.then(|| view! { <Menu label="Kind" value=self.split options=splits /> })}
            }
            .into_any();
        }
        let seats = vec![
            (Seats::Both, "in turns"),
            (Seats::First, "the agent"),
            (Seats::Second, "the opponent"),
        ];
        view! {
            <Menu label="Opponent" value=self.name options=choices />
            {self.game_view.has_seats.then(|| view! { <Menu label="Who starts" value=self.seats options=seats /> })}
        }
        .into_any()
    }

    /// A description of the named opponent, or an editor for the visitor's own file.
    pub fn details(self) -> impl IntoView {
        let about = move || {
            let info = self
                .game_view
                .game
                .opponents()
                .iter()
                .find(|info| Some(info.name) == self.name.get())?;
            Some(view! { <p class="hint"><b>{info.name}</b> ": " {info.about} "."</p> })
        };
        (about, self.file())
    }

    pub fn file(self) -> impl IntoView {
        let rows = if self.game_view.game.is_solo() { 9 } else { 5 };
        let error = move || {
            self.opponent().err().map(|cause| view! { <p class="error" role="alert">{cause}</p> })
        };
        let skipped = move || {
            let is_sokoban = self.game_view.game.name() == sokoban::GAME.name();
            let report = || sokoban::skipped_levels(self.file_name(), &self.file.read());
            let report = is_sokoban.then(report)??;
            Some(view! { <p class="hint skipped" role="status">{report}</p> })
        };
        let undo = expect_context::<Undo>();
        let edit = move |event| match untrack(|| self.file.get() == self.own_file.get()) {
            true => self.own_file.set(event_target_value(&event)),
            false => self.own_file.replace(event_target_value(&event), undo),
        };
        move || {
            self.name.get().is_none().then(|| {
                view! {
                    <label class="field file">
                        <span>{self.file_name()}</span>
                        <textarea rows=rows spellcheck="false" prop:value=self.file on:input=edit />
                    </label>
                    {error}
                    {skipped}
                }
            })
        }
    }
}
