//! Shop, after WebShop: search a catalogue, and buy what the instruction asks for.

mod catalogue;
mod demonstrator;
mod pages;
mod state;
#[cfg(test)]
mod tests;
mod tutor;

use catalogue::{CATALOGUE, COLOURS, PRICES};
pub use catalogue::{DETAILS, Product};
use mage_core::{Game, Rng};
use pages::Click;
use state::{INSTRUCTION, MAX_RESULTS, item, price, word};
pub use state::{Page, Shop, TURNS, Wish};

use crate::solo::{Facts, Solo, Tutor, WON, Wording, World, fingerprint, say};

/// The game, as [`GAMES`](crate::GAMES) lists it.
pub const GAME: &dyn Game = &Solo::<Shop>::NEW;

impl World for Shop {
    type Action = Click;

    const NAME: &'static str = "shop";
    const TITLE: &'static str = "Shop";
    const RULES: &'static str = "\
        You buy what is asked for in an online shop, within 12 turns. Search by the kind of \
        product, its style and its material. Open a result to see its colours and its pages of \
        details, which say whether it is washable, foldable or handmade. Choose the colour, then \
        buy.";
    const OUTCOMES: &'static [&'static str] =
        &[" I bought the right thing.", " I ran out of turns.", " I bought amiss."];
    const HAS_DEMONSTRATOR: bool = true;
    const TUTOR: Option<Tutor<Self, Self::Action>> = Some(Tutor {
        wording: Wording {
            outcomes: Self::OUTCOMES,
            tried: [" I ruled out", " and found no better."],
            found: [" I saw that", " but saw that"],
            after_found: " has the price and colour and feature.",
            nothing: " I ruled out nothing.",
            build_on: " I will go on from there.",
        },
        is_item: Self::is_item,
        facts: Self::tutor_facts,
        action: tutor::click,
        typing: Some(tutor::query),
    });

    fn phrases() -> Vec<String> {
        let words = [
            &catalogue::TITLE_WORDS.concat()[..],
            &catalogue::BRANDS,
            &COLOURS,
            &DETAILS.map(|page| page.1),
        ];
        let mut phrases: Vec<String> = words.concat().into_iter().map(word).collect();
        phrases.extend(PRICES.map(price).into_iter().chain((0..MAX_RESULTS).map(item)));
        say(&mut phrases, &INSTRUCTION);
        phrases.into_iter().chain(pages::phrases()).collect()
    }

    fn generate(rng: &mut Rng, ood: bool) -> Self {
        let all = &CATALOGUE.products;
        let mut draws = std::iter::repeat_with(|| &all[rng.below(all.len())]);
        let product = draws
            .find(|product| product.is_ood() == ood && !product.features.is_empty())
            .expect("the draws never end");
        let limits: Vec<u32> = PRICES.into_iter().filter(|&limit| limit >= product.price).collect();
        let (feature, colour) = (rng.pick(&product.features), rng.pick(&product.colours));
        Self::new(Wish { title: product.title, feature, colour, limit: rng.pick(&limits) })
    }

    fn describe(&self) -> String {
        self.wish.sentence()
    }

    /// Instructions that differ only in their price limit share a key, since the same product
    /// usually satisfies them.
    fn split_key(&self) -> u64 {
        fingerprint(&Wish { limit: 0, ..self.wish }.sentence())
    }

    /// The rank of the first product that satisfies the instruction, in a search for the whole
    /// title.
    fn difficulty(&self) -> usize {
        let results = CATALOGUE.search(&self.wish.title.join(" "), MAX_RESULTS);
        let will_do = |&(product, _): &(usize, f32)| {
            let product = &CATALOGUE.products[product];
            self.wish.allows(product) && product.features.contains(&self.wish.feature)
        };
        results.iter().position(will_do).expect("a wish is made from a product")
    }

    fn write_opening(&self, text: &mut Vec<String>) {
        text.extend(self.wish.phrases());
    }

    fn actions(&self) -> Vec<Click> {
        self.clicks()
    }

    fn action_text(&self, click: Click) -> String {
        self.click_text(click)
    }

    fn step(&mut self, click: Click, text: &mut Vec<String>) {
        self.click(click, text);
    }

    fn is_typing(&self) -> bool {
        self.page == Page::Typing
    }

    fn type_in(&mut self, typed: &str, text: &mut Vec<String>) {
        self.search(typed, text);
    }

    fn outcome(&self) -> Option<usize> {
        match self.page {
            Page::Bought { .. } => Some(if self.score() == 1.0 { WON } else { 2 }),
            _ => (self.turns == TURNS).then_some(1),
        }
    }

    fn score(&self) -> f64 {
        let Page::Bought { rank, colour } = self.page else { return 0.0 };
        self.wish.score(self.results[rank], colour)
    }

    fn observation(&self) -> String {
        let details = matches!(self.page, Page::Item { rank, .. } if self.has_read_details(rank));
        format!("{} {:?} {details}", self.query, self.page)
    }

    /// One fact for each result that was seen to differ from the instruction, which says how it
    /// differs.
    fn short_facts(&self) -> Option<Vec<String>> {
        let fact = |&(rank, _): &(usize, _)| {
            Some(self.click_text(Click::Item(rank)) + self.mismatch(rank)?)
        };
        Some(self.opened.iter().filter_map(fact).collect())
    }

    fn demonstrate(&self) -> Vec<Vec<Click>> {
        self.ranked_clicks()
    }

    fn demonstrate_typing(&self) -> Option<String> {
        Some(self.wish.title.join(" "))
    }
}

/// What the tutor needs.
impl Shop {
    fn is_item(text: &str) -> bool {
        (0..MAX_RESULTS).any(|rank| item(rank) == text)
    }

    fn tutor_facts(&self) -> Facts {
        let mut facts = Facts::default();
        for &(rank, _) in &self.opened {
            if self.mismatch(rank).is_some() {
                facts.tried.push(item(rank));
            } else if self.has_read_details(rank) {
                facts.found.push(item(rank));
            }
        }
        facts
    }
}
