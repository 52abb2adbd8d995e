//! The opponents of a bridged game: those that its program names, or else the program itself.

use std::collections::BTreeMap;

use mage_core::{InputError, Opponent, OpponentInfo, UnknownChoice};

use super::reply::OpponentEntry;
use crate::files;

/// The only opponent of a program that names none. It differs from one task to the next.
pub(super) const OWN: &str = "own";
/// That opponent, held to a single task.
pub(super) const FIXED: &str = "fixed";
/// An even mix of the named opponents that are not held out.
const POOL: &str = "pool";

const MAX_OPPONENTS: usize = 1000;

pub(super) struct Opponents {
    /// What a user can choose. The first is the default.
    pub menu: &'static [OpponentInfo],
    /// The named opponents that are in the pool.
    pool: Vec<&'static str>,
    first_held_out: Option<&'static str>,
}

impl Opponents {
    /// Checks the opponents of a `hello`. An error completes the sentence "the game's program …".
    pub fn new(entries: Vec<OpponentEntry>) -> Result<Self, String> {
        if entries.is_empty() {
            let menu = &[OpponentInfo { name: OWN, about: "Whatever the program plays or draws" }];
            return Ok(Self { menu, pool: Vec::new(), first_held_out: None });
        }
        if entries.len() > MAX_OPPONENTS {
            return Err(format!("names over {MAX_OPPONENTS} opponents"));
        }
        let about = "Any opponent that is not held out, each as likely as the others";
        let (mut menu, mut pool) = (vec![OpponentInfo { name: POOL, about }], Vec::new());
        let mut first_held_out = None;
        for OpponentEntry { name, about, held_out } in entries {
            // A name has to be told from a file's path, and to fit in a flag and in `--set`.
            let is_awkward = |c: char| c.is_control() || matches!(c, ',' | '=');
            if name.is_empty()
                || name != name.trim()
                || files::is_path(&name)
                || name.contains(is_awkward)
            {
                return Err(format!(
                    "names the opponent {name:?}; a name must not be empty, begin or end with a \
                     space, or hold any of . , = / \\"
                ));
            }
            if menu.iter().any(|it| it.name.eq_ignore_ascii_case(&name)) {
                return Err(format!(
                    "names the opponent {name:?}; names must differ, in more than letter case, from \
                     each other and from {POOL:?}"
                ));
            }
            let name = &*name.leak();
            menu.push(OpponentInfo { name, about: about.leak() });
            match held_out {
                true => first_held_out = first_held_out.or(Some(name)),
                false => pool.push(name),
            }
        }
        if pool.is_empty() {
            return Err("holds out every opponent, which leaves none to train against".into());
        }
        Ok(Self { menu: menu.leak(), pool, first_held_out })
    }

    pub fn are_named(&self) -> bool {
        !self.pool.is_empty()
    }

    /// Whether the pool has several opponents, so that a name is enough to tell two of them apart.
    pub fn are_several(&self) -> bool {
        self.pool.len() > 1
    }

    pub fn unseen(&self) -> &'static str {
        self.first_held_out.unwrap_or(self.menu[0].name)
    }

    pub fn fixed(&self) -> &'static str {
        self.pool.first().copied().unwrap_or(FIXED)
    }

    /// The probability of each opponent in a weighted mix, with the pool replaced by its members.
    pub fn probabilities(
        &self,
        members: &[(Opponent, f64)],
    ) -> Result<BTreeMap<&'static str, f64>, InputError> {
        let total: f64 = members.iter().map(|(_, weight)| weight).sum();
        if !total.is_finite() || members.is_empty() || members.iter().any(|(_, it)| *it <= 0.0) {
            return Err(InputError("opponents: every weight must be a number above 0".into()));
        }
        let choices =
            self.menu.iter().map(|it| it.name).chain((!self.are_named()).then_some(FIXED));
        let mut probabilities = BTreeMap::new();
        for (Opponent::Named(given) | Opponent::File { name: given, .. }, weight) in members {
            let name = choices.clone().find(|name| name.eq_ignore_ascii_case(given.trim()));
            let name =
                name.ok_or_else(|| UnknownChoice::new("opponent", given, choices.clone()))?;
            let names = if name == POOL { &self.pool[..] } else { &[name] };
            for name in names {
                *probabilities.entry(*name).or_default() += weight / total / names.len() as f64;
            }
        }
        Ok(probabilities)
    }
}
