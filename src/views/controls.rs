//! Menus, and the choice of an opponent.

use leptos::prelude::*;
use mage_core::{Opponent, Seats};

use crate::boards::Look;

#[component]
pub fn Menu<T>(
    label: &'static str,
    value: RwSignal<T>,
    options: Vec<(T, &'static str)>,
) -> impl IntoView
where
    T: Copy + PartialEq + Send + Sync + 'static,
{
    let option = |&(choice, text): &(T, &'static str)| {
        view! { <option value=text selected=choice == value.get_untracked()>{text}</option> }
    };
    let items = options.iter().map(option).collect_view();
    let choose = move |event| {
        let text = event_target_value(&event);
        options.iter().filter(|option| option.1 == text).for_each(|option| value.set(option.0));
    };
    view! { <label class="field"><span>{label}</span><select on:change=choose>{items}</select></label> }
        .into_any()
}

/// Who the agent meets, and in which seat.
#[derive(Clone, Copy)]
pub struct Matchup {
    look: &'static Look,
    /// None for the opponent in `file`.
    name: RwSignal<Option<&'static str>>,
    file: RwSignal<String>,
    pub seats: RwSignal<Seats>,
}

impl Matchup {
    pub fn new(look: &'static Look) -> Self {
        Self {
            look,
            name: RwSignal::new(Some(look.game.opponents()[0].name)),
            file: RwSignal::new(look.sample_opponent.to_owned()),
            seats: RwSignal::new(look.seats),
        }
    }

    /// The opponent, or what is wrong with its file.
    pub fn opponent(self) -> Result<Opponent, String> {
        if let Some(name) = self.name.get() {
            return Ok(Opponent::Named(name.to_owned()));
        }
        let members =
            [(Opponent::File { name: "opponent.toml".into(), text: self.file.get() }, 1.0)];
        self.look.game.population(&members).map_err(|error| error.to_string())?;
        let [(opponent, _)] = members;
        Ok(opponent)
    }

    pub fn menus(self) -> AnyView {
        let named = self.look.game.opponents().iter().map(|info| (Some(info.name), info.name));
        let opponents = named.chain([(None, "your own…")]).collect();
        let seats = vec![
            (Seats::Both, "in turns"),
            (Seats::First, "the agent"),
            (Seats::Second, "the opponent"),
        ];
        view! {
            <Menu label="Opponent" value=self.name options=opponents />
            <Menu label="Who starts" value=self.seats options=seats />
        }
        .into_any()
    }

    /// Says what the named opponent does, or lets the visitor write one.
    pub fn details(self) -> impl IntoView {
        move || {
            match self.look.game.opponents().iter().find(|info| Some(info.name) == self.name.get()) {
            Some(info) => view! { <p class="hint"><b>{info.name}</b> ": " {info.about} "."</p> }.into_any(),
            None => view! {
                <label class="field file">
                    <span>"opponent.toml"</span>
                    <textarea rows="5" spellcheck="false" bind:value=self.file />
                </label>
                {move || self.opponent().err().map(|cause| view! { <p class="error" role="alert">{cause}</p> })}
            }
            .into_any(),
        }
        }
    }
}
