//! The scripted tutor. It opens the results in order, and leaves each one that it can see is wrong.
//! But half of its queries name only the category, and it does not read titles.

use mage_core::Rng;

use super::{
    pages::Click,
    state::{Page, Shop, item},
};
use crate::solo::Facts;

/// The share of the tutor's clicks that are random.
const RANDOM_SHARE: f64 = 0.05;

pub(super) fn query(shop: &Shop, rng: &mut Rng) -> String {
    shop.wish.title[if rng.chance(0.5) { 0 } else { 2 }..].join(" ")
}

pub(super) fn click(shop: &Shop, noted: &Facts, rng: &mut Rng) -> Click {
    let clicks = shop.clicks();
    match shop.page {
        _ if rng.chance(RANDOM_SHARE) => rng.pick(&clicks),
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
