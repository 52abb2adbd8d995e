//! A weighted mixture of one game's kinds of opponent.

use mage_core::{Game, InputError, Opponent, Rng, UnknownChoice};

pub(crate) struct Pool<K> {
    kinds: Vec<K>,
    /// The probability of each kind. The weights sum to 1.
    weights: Vec<f64>,
}

impl<K> Pool<K> {
    /// Looks each member up with `named`, or reads it with `from_file`. `named` may give several
    /// kinds for one name, which then share that name's weight.
    pub fn new(
        game: &dyn Game,
        members: &[(Opponent, f64)],
        named: impl Fn(&str) -> Option<Vec<K>>,
        from_file: impl Fn(&str, &str) -> Result<K, InputError>,
    ) -> Result<Self, InputError> {
        if members.is_empty() || members.iter().any(|(_, w)| !(w.is_finite() && *w > 0.0)) {
            return Err(InputError(
                "name at least one opponent, each with a weight above 0".into(),
            ));
        }
        let total: f64 = members.iter().map(|(_, weight)| weight).sum();
        let mut pool = Self { kinds: Vec::new(), weights: Vec::new() };
        for (opponent, weight) in members {
            let kinds = match opponent {
                Opponent::File { name, text } => vec![from_file(name, text)?],
                Opponent::Named(name) => {
                    named(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
                        UnknownChoice::new(
                            "opponent",
                            name,
                            game.opponents().iter().map(|o| o.name),
                        )
                    })?
                }
            };
            pool.weights.extend(kinds.iter().map(|_| weight / total / kinds.len() as f64));
            pool.kinds.extend(kinds);
        }
        Ok(pool)
    }

    pub fn draw(&self, rng: &mut Rng) -> &K {
        &self.kinds[rng.weighted(&self.weights)]
    }

    pub fn members(&self) -> impl Iterator<Item = (&K, f64)> {
        self.kinds.iter().zip(self.weights.iter().copied())
    }
}

/// The family of a player. A player's name is its family, followed in brackets by whatever was
/// drawn for it.
pub(crate) fn family(name: &str) -> String {
    name.split(" (").next().unwrap_or(name).to_owned()
}
