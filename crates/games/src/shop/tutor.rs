//! The tutor. It goes down the results and leaves what it can see is wrong.
//! But half of its queries name only the category, and it reads no titles.

use mage_core::Rng;

use super::{Click, Page, Shop, Wish, item};
use crate::solo::Facts;

/// The share of its clicks that are random.
const SLIPS: f64 = 0.05;

pub(super) fn query(wish: Wish, rng: &mut Rng) -> String {
    wish.title[if rng.chance(0.5) { 0 } else { 2 }..].join(" ")
}

pub(super) fn click(shop: &Shop, noted: &Facts, rng: &mut Rng) -> Click {
    let clicks = shop.clicks();
    match shop.page {
        _ if rng.chance(SLIPS) => rng.pick(&clicks),
        Page::Results(page) => {
            let mut left = (0..shop.results.len()).filter(|&rank| !shop.has_opened(rank));
            let promising = left.clone().find(|&rank| noted.has_found(&item(rank)));
            match promising.or_else(|| left.find(|&rank| !noted.has_tried(&item(rank)))) {
                Some(rank) if rank < shop.ranks_on(page).start => Click::Previous,
                Some(rank) if rank >= shop.ranks_on(page).end => Click::Next,
                Some(rank) => Click::Item(rank),
                None => Click::Search,
            }
        }
        Page::Item { rank, colour } => {
            shop.click_on_item(rank, colour, noted.has_found(&item(rank)))
        }
        _ => clicks[0],
    }
}
