//! The demonstrator, which opens the results in order, leaves each one that it can see is wrong,
//! and buys the first that is right.

use super::{
    catalogue::DETAILS,
    pages::Click,
    state::{Page, Shop},
};

impl Shop {
    /// The next click on a product's page. If `is_trusted` is set, the product's details are not
    /// read.
    pub(super) fn click_on_item(
        &self,
        rank: usize,
        colour: Option<&str>,
        is_trusted: bool,
    ) -> Click {
        let wish = self.wish;
        if self.mismatch(rank).is_some() {
            Click::Back
        } else if colour == Some(wish.colour) {
            Click::Buy
        } else if is_trusted || self.has_read_details(rank) {
            Click::Colour(wish.colour)
        } else {
            let page = DETAILS.iter().position(|page| page.1 == wish.feature);
            Click::Details(page.expect("each feature has a page"))
        }
    }

    pub(super) fn ranked_clicks(&self) -> Vec<Vec<Click>> {
        match self.page {
            Page::Results(page) => {
                let items = self.ranks_on(page).filter(|&rank| !self.has_opened(rank));
                let clicks = items.map(Click::Item).chain([Click::Next, Click::Search]);
                clicks.map(|click| vec![click]).collect()
            }
            Page::Item { rank, colour } => vec![vec![self.click_on_item(rank, colour, false)]],
            _ => vec![self.clicks()],
        }
    }
}
