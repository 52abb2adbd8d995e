//! The state of an episode: the instruction, the open page, and what has been read.

use super::catalogue::{DETAILS, Product};
use crate::solo::say;

/// The most turns in an episode.
pub const TURNS: usize = 12;
/// The number of results on one page.
pub(super) const PAGE_SIZE: usize = 4;
/// The most results of one search.
pub(super) const MAX_RESULTS: usize = 12;

pub(super) const INSTRUCTION: [&str; 5] = ["\nBuy a", " that is", ", in", ", for at most", "."];

/// The instruction: the product that the agent is asked to buy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wish {
    pub title: [&'static str; 4],
    pub feature: &'static str,
    pub colour: &'static str,
    /// The highest acceptable price, in dollars.
    pub limit: u32,
}

impl Wish {
    /// WebShop's reward: type match × (attributes matched + options matched + price met) /
    /// (attributes + options + 1).
    pub(super) fn score(&self, product: &Product, colour: Option<&str>) -> f64 {
        let met = [
            product.title[0] == self.title[0],
            product.title[1] == self.title[1],
            product.features.contains(&self.feature),
            colour == Some(self.colour),
            product.price <= self.limit,
        ];
        let share = met.iter().filter(|&&met| met).count() as f64 / met.len() as f64;
        f64::from(product.title[2..] == self.title[2..]) * share
    }

    /// Whether the product has an acceptable price and the right colour, which its own page shows.
    pub(super) fn allows(&self, product: &Product) -> bool {
        product.price <= self.limit && product.colours.contains(&self.colour)
    }

    pub(super) fn phrases(&self) -> Vec<String> {
        let mut text = vec![INSTRUCTION[0].to_owned()];
        text.extend(self.title.map(word));
        let (feature, colour, limit) = (word(self.feature), word(self.colour), price(self.limit));
        let [_, is, shade, most, end] = INSTRUCTION;
        say(&mut text, &[is, &feature, shade, &colour, most, &limit, end]);
        text
    }

    /// The instruction as the agent reads it.
    pub fn sentence(&self) -> String {
        self.phrases().concat().trim().to_owned()
    }
}

pub(super) fn word(word: &str) -> String {
    [" ", word].concat()
}

pub(super) fn price(dollars: u32) -> String {
    format!(" ${dollars}")
}

/// The words for a result in a tutor's note, which names it by its rank.
pub(super) fn item(rank: usize) -> String {
    format!(" item {},", rank + 1)
}

/// The page of the shop that is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Home,
    /// The search box is open.
    Typing,
    /// A page of search results, counted from 0.
    Results(usize),
    /// The page of the result at `rank`, with the colour that has been chosen.
    Item {
        rank: usize,
        colour: Option<&'static str>,
    },
    /// The agent has bought the result at `rank`, which ends the episode.
    Bought {
        rank: usize,
        colour: Option<&'static str>,
    },
}

/// A task of Shop, and the state of one episode of it.
#[derive(Debug, Clone)]
pub struct Shop {
    pub(super) wish: Wish,
    pub(super) page: Page,
    pub(super) query: String,
    pub(super) results: Vec<&'static Product>,
    /// The ranks of the results that were opened since the last search, and which pages of details
    /// were read for each.
    pub(super) opened: Vec<(usize, [bool; 3])>,
    pub(super) turns: usize,
}

impl Shop {
    pub(super) fn new(wish: Wish) -> Self {
        let (query, results, opened, turns) = Default::default();
        Self { wish, page: Page::Home, query, results, opened, turns }
    }

    /// The instruction.
    pub fn wish(&self) -> Wish {
        self.wish
    }

    /// The page that is open.
    pub fn page(&self) -> Page {
        self.page
    }

    /// The text of the last search.
    pub fn query(&self) -> &str {
        &self.query
    }

    /// The results of the last search, best first.
    pub fn results(&self) -> &[&'static Product] {
        &self.results
    }

    /// The ranks of the results on this page of results.
    pub fn ranks_on(&self, page: usize) -> std::ops::Range<usize> {
        page * PAGE_SIZE..self.results.len().min((page + 1) * PAGE_SIZE)
    }

    /// Whether the result at `rank` has been opened since the last search.
    pub fn has_opened(&self, rank: usize) -> bool {
        self.opened.iter().any(|(other, _)| *other == rank)
    }

    /// The features whose pages have been read for this result.
    pub fn features_read(&self, rank: usize) -> impl Iterator<Item = &'static str> {
        let read =
            self.opened.iter().filter(move |(other, _)| *other == rank).flat_map(|(_, read)| read);
        read.zip(DETAILS).filter_map(|(&read, (_, feature))| read.then_some(feature))
    }

    /// Whether the page about the wanted feature has been read for this result.
    pub(super) fn has_read_details(&self, rank: usize) -> bool {
        self.features_read(rank).any(|feature| feature == self.wish.feature)
    }

    /// How an opened result was seen to differ from the instruction, if it was.
    pub(super) fn mismatch(&self, rank: usize) -> Option<&'static str> {
        let (product, wish) = (self.results[rank], self.wish);
        if product.price > wish.limit {
            Some(" costs more.")
        } else if !product.colours.contains(&wish.colour) {
            Some(" lacks the colour.")
        } else if self.has_read_details(rank) && !product.features.contains(&wish.feature) {
            Some(" lacks the feature.")
        } else {
            None
        }
    }

    /// The number of turns that the agent has left.
    pub fn turns_left(&self) -> usize {
        TURNS - self.turns
    }
}
