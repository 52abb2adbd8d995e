//! Shop, after WebShop: search a catalogue, and buy what the instruction asks for.

mod catalogue;
mod demonstrator;
mod pages;
#[cfg(test)]
mod tests;
mod tutor;

use catalogue::{CATALOGUE, COLOURS, PRICES};
pub use catalogue::{DETAILS, Product};
use mage_core::{Game, Rng};
use pages::Click;
pub use pages::Page;

use crate::solo::{Facts, Solo, WON, Wording, World, say};

pub const GAME: &dyn Game = &Solo::<Shop>::NEW;

pub const TURNS: usize = 12;
/// The results on a page, and in all.
const PAGE_SIZE: usize = 4;
const MAX_RESULTS: usize = 12;

const INSTRUCTION: [&str; 5] = ["\nBuy a", " that is", ", in", ", for at most", "."];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Wish {
    pub title: [&'static str; 4],
    pub feature: &'static str,
    pub colour: &'static str,
    /// In dollars.
    pub limit: u32,
}

impl Wish {
    /// Type match × (attributes matched + options matched + price met) / (attributes + options + 1).
    fn score(&self, product: &Product, colour: Option<&str>) -> f64 {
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

    /// Whether the product's own page, without its details, leaves it in the running.
    fn allows(&self, product: &Product) -> bool {
        product.price <= self.limit && product.colours.contains(&self.colour)
    }

    fn phrases(&self) -> Vec<String> {
        let mut text = vec![INSTRUCTION[0].to_owned()];
        text.extend(self.title.map(word));
        let (feature, colour, limit) = (word(self.feature), word(self.colour), price(self.limit));
        let [_, is, shade, most, end] = INSTRUCTION;
        say(&mut text, &[is, &feature, shade, &colour, most, &limit, end]);
        text
    }

    pub fn sentence(&self) -> String {
        self.phrases().concat().trim().to_owned()
    }
}

fn word(word: &str) -> String {
    [" ", word].concat()
}

fn price(dollars: u32) -> String {
    format!(" ${dollars}")
}

/// A result as a note names it: by its rank.
fn item(rank: usize) -> String {
    format!(" item {},", rank + 1)
}

#[derive(Debug, Clone)]
pub struct Shop {
    wish: Wish,
    page: Page,
    query: String,
    results: Vec<&'static Product>,
    /// The ranks that were opened since the last search, and which of their details were.
    opened: Vec<(usize, [bool; 3])>,
    turns: usize,
}

impl Shop {
    fn new(wish: Wish) -> Self {
        let (query, results, opened, turns) = Default::default();
        Self { wish, page: Page::Home, query, results, opened, turns }
    }

    pub fn wish(&self) -> Wish {
        self.wish
    }

    pub fn page(&self) -> Page {
        self.page
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    /// Those of the last search, best first.
    pub fn results(&self) -> &[&'static Product] {
        &self.results
    }

    /// The ranks of the results on this page of them.
    pub fn ranks_on(&self, page: usize) -> std::ops::Range<usize> {
        page * PAGE_SIZE..self.results.len().min((page + 1) * PAGE_SIZE)
    }

    pub fn has_opened(&self, rank: usize) -> bool {
        self.opened.iter().any(|(other, _)| *other == rank)
    }

    /// The features whose pages have been read for this result.
    pub fn features_read(&self, rank: usize) -> impl Iterator<Item = &'static str> {
        let read =
            self.opened.iter().filter(move |(other, _)| *other == rank).flat_map(|(_, read)| read);
        read.zip(DETAILS).filter_map(|(&read, (_, feature))| read.then_some(feature))
    }

    /// Whether the one that matters has.
    fn has_read_details(&self, rank: usize) -> bool {
        self.features_read(rank).any(|feature| feature == self.wish.feature)
    }

    /// How this result, which has been opened, was seen to differ from the instruction.
    fn mismatch(&self, rank: usize) -> Option<&'static str> {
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

    pub fn turns_left(&self) -> usize {
        TURNS - self.turns
    }
}

impl World for Shop {
    type Action = Click;

    const NAME: &'static str = "shop";
    const TITLE: &'static str = "Shop";
    const RULES: &'static str = "\
        You buy what is asked for in an online shop, within 12 turns. Search by the kind of \
        product, its style and its material. Open a result to see its colours and its pages of \
        details, which say whether it is washable, foldable or handmade. Choose the colour, then \
        buy.";
    const WORDING: Wording = Wording {
        outcomes: &[" I bought the right thing.", " I ran out of turns.", " I bought amiss."],
        tried: [" I ruled out", " and found no better."],
        found: [" I saw that", " but saw that"],
        after_found: " has the price and colour and feature.",
        nothing: " I ruled out nothing.",
        build_on: " I will go on from there.",
    };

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

    fn is_item(text: &str) -> bool {
        (0..MAX_RESULTS).any(|rank| item(rank) == text)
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

    /// Wishes that differ only in their limit are mostly met by the same product.
    fn content(&self) -> u64 {
        crate::solo::fingerprint(&Wish { limit: 0, ..self.wish }.sentence())
    }

    /// The rank of the first product that will do, when the search has the whole title.
    fn difficulty(&self) -> usize {
        let results = CATALOGUE.search(&self.wish.title.join(" "), MAX_RESULTS);
        let will_do = |&(product, _): &(usize, f32)| {
            let product = &CATALOGUE.products[product];
            self.wish.allows(product) && product.features.contains(&self.wish.feature)
        };
        results.iter().position(will_do).expect("a wish is made from a product")
    }

    fn open(&self, text: &mut Vec<String>) {
        text.extend(self.wish.phrases());
    }

    fn actions(&self) -> Vec<Click> {
        self.clicks()
    }

    fn word(&self, click: Click) -> String {
        self.spell(click)
    }

    fn act(&mut self, click: Click, text: &mut Vec<String>) {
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

    /// For each result that was seen to differ from the instruction, how it does.
    fn short_facts(&self) -> Option<Vec<String>> {
        let fact =
            |&(rank, _): &(usize, _)| Some(self.spell(Click::Item(rank)) + self.mismatch(rank)?);
        Some(self.opened.iter().filter_map(fact).collect())
    }

    fn demonstrate(&self) -> Vec<Vec<Click>> {
        self.ranked_clicks()
    }

    fn demonstrate_typing(&self) -> Option<String> {
        Some(self.wish.title.join(" "))
    }

    fn facts(&self) -> Facts {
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

    fn tutor(&self, noted: &Facts, rng: &mut Rng) -> Click {
        tutor::click(self, noted, rng)
    }

    fn tutor_typing(&self, rng: &mut Rng) -> String {
        tutor::query(self.wish, rng)
    }
}
