//! The scripted warm-start player. It goes down the results and leaves what it can see is wrong.
//! But half of its queries name only the category, and it reads no titles.

use mage_core::Dice;

use super::{Click, DETAILS, Page, Shop, Wish, item};
use crate::solo::Facts;

/// The share of its clicks that are random.
const SLIPS: f64 = 0.05;

pub(super) fn query(wish: Wish, dice: &mut Dice) -> String {
    wish.title[if dice.chance(0.5) { 0 } else { 2 }..].join(" ")
}

pub(super) fn click(shop: &Shop, noted: &Facts, dice: &mut Dice) -> Click {
    let (clicks, wish) = (shop.clicks(), shop.wish);
    match shop.page {
        _ if dice.chance(SLIPS) => dice.pick(&clicks),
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
            let (product, has_read) = (shop.results[rank], shop.has_read_details(rank));
            if !wish.allows(product) || has_read && !product.features.contains(&wish.feature) {
                Click::Back
            } else if colour == Some(wish.colour) {
                Click::Buy
            } else if has_read || noted.has_found(&item(rank)) {
                Click::Colour(wish.colour)
            } else {
                let page = DETAILS.iter().position(|page| page.1 == wish.feature);
                Click::Details(page.expect("each feature has a page"))
            }
        }
        _ => clicks[0],
    }
}
