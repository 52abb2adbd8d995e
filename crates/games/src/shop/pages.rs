//! The shop's pages: what each shows, and where its links lead.

use super::{
    catalogue::{CATALOGUE, COLOURS, DETAILS},
    state::{MAX_RESULTS, PAGE_SIZE, Page, Shop, price, word},
};
use crate::solo::{PROMPT, say};

/// An action: following a link, or using the search box.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Click {
    Search,
    /// Searches for the title in the instruction. This is the move of a player who cannot type, so
    /// a model never makes it.
    StockQuery,
    Item(usize),
    Next,
    Previous,
    /// Opens the page with this index in [`DETAILS`].
    Details(usize),
    Colour(&'static str),
    Back,
    Buy,
}

const SEARCH: [&str; 2] = [" search[", " ]"];
const NO_RESULTS: &str = " nothing found.";
const BY: &str = " by";
const IN: &str = " in";
const IT_IS: [&str; 2] = [" it is not", " it is"];
const REPLIES: [&str; 4] =
    [" chosen.", " the results.", " it is all that was asked.", " it is not right."];

fn link(name: &str) -> String {
    [PROMPT, " click[", name, "]"].concat()
}

fn line(rank: usize) -> String {
    format!("\n[{}]", rank + 1)
}

pub(super) fn phrases() -> Vec<String> {
    let names = ["next", "previous", "back", "buy"]
        .into_iter()
        .chain(COLOURS)
        .chain(DETAILS.map(|page| page.0));
    let ranks = (0..MAX_RESULTS).flat_map(|rank| [link(&(rank + 1).to_string()), line(rank)]);
    let mut phrases: Vec<String> = names.map(link).chain(ranks).collect();
    say(
        &mut phrases,
        &[&[PROMPT, SEARCH[0]].concat(), SEARCH[1], NO_RESULTS, BY, IN, IT_IS[0], IT_IS[1]],
    );
    say(&mut phrases, &REPLIES);
    phrases
}

impl Shop {
    pub(super) fn clicks(&self) -> Vec<Click> {
        match self.page {
            Page::Home | Page::Bought { .. } => vec![Click::Search],
            Page::Typing => vec![Click::StockQuery],
            Page::Results(page) => {
                let next = (!self.ranks_on(page + 1).is_empty()).then_some(Click::Next);
                let turns = next.into_iter().chain((page > 0).then_some(Click::Previous));
                self.ranks_on(page).map(Click::Item).chain(turns).chain([Click::Search]).collect()
            }
            Page::Item { rank, .. } => {
                let colours = self.results[rank].colours.map(Click::Colour);
                colours
                    .into_iter()
                    .chain((0..DETAILS.len()).map(Click::Details))
                    .chain([Click::Back, Click::Buy])
                    .collect()
            }
        }
    }

    pub(super) fn click_text(&self, click: Click) -> String {
        match click {
            Click::Search => [PROMPT, SEARCH[0]].concat(),
            Click::StockQuery => self.wish.title.map(word).concat(),
            Click::Item(rank) => link(&(rank + 1).to_string()),
            Click::Next => link("next"),
            Click::Previous => link("previous"),
            Click::Details(page) => link(DETAILS[page].0),
            Click::Colour(colour) => link(colour),
            Click::Back => link("back"),
            Click::Buy => link("buy"),
        }
    }

    pub(super) fn click(&mut self, click: Click, text: &mut Vec<String>) {
        match (click, self.page) {
            // A search is one turn, which is counted when its query has been typed.
            (Click::Search, _) => return self.page = Page::Typing,
            (Click::StockQuery, _) => return self.search(&self.wish.title.join(" "), text),
            (Click::Next, Page::Results(page)) => self.list(page + 1, text),
            (Click::Previous, Page::Results(page)) => self.list(page - 1, text),
            (Click::Item(rank), _) => {
                let product = self.results[rank];
                self.page = Page::Item { rank, colour: None };
                self.opened.extend((!self.has_opened(rank)).then_some((rank, [false; 3])));
                say(text, &[BY, &word(product.brand), &price(product.price), IN]);
                text.extend(product.colours.map(word));
            }
            (Click::Details(page), Page::Item { rank, .. }) => {
                self.opened.iter_mut().for_each(|(other, read)| read[page] |= *other == rank);
                let feature = DETAILS[page].1;
                let has_it = self.results[rank].features.contains(&feature);
                say(text, &[IT_IS[usize::from(has_it)], &word(feature)]);
            }
            (Click::Colour(colour), Page::Item { rank, .. }) => {
                self.page = Page::Item { rank, colour: Some(colour) };
                say(text, &[REPLIES[0]]);
            }
            (Click::Back, Page::Item { rank, .. }) => {
                self.page = Page::Results(rank / PAGE_SIZE);
                say(text, &[REPLIES[1]]);
            }
            (Click::Buy, Page::Item { rank, colour }) => {
                self.page = Page::Bought { rank, colour };
                let is_right = self.wish.score(self.results[rank], colour) == 1.0;
                say(text, &[REPLIES[if is_right { 2 } else { 3 }]]);
            }
            _ => unreachable!("the page has no such link"),
        }
        self.turns += 1;
    }

    pub(super) fn search(&mut self, query: &str, text: &mut Vec<String>) {
        let found = CATALOGUE.search(query, MAX_RESULTS);
        self.results = found.iter().map(|&(product, _)| &CATALOGUE.products[product]).collect();
        (self.query, self.opened, self.turns) = (query.to_owned(), Vec::new(), self.turns + 1);
        say(text, &[SEARCH[1]]);
        self.list(0, text);
    }

    fn list(&mut self, page: usize, text: &mut Vec<String>) {
        self.page = Page::Results(page);
        if self.results.is_empty() {
            say(text, &[NO_RESULTS]);
        }
        for rank in self.ranks_on(page) {
            let product = self.results[rank];
            text.extend([line(rank), product.title.map(word).concat(), price(product.price)]);
        }
    }
}
