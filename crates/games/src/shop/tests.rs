use std::collections::HashSet;

use mage_core::{Environment, Verdict::*};

use super::{catalogue::Catalogue, state::PAGE_SIZE, *};
use crate::solo::tests::{after, judges, some};

fn product(title: [&'static str; 4], brand: &'static str) -> Product {
    let (colours, features) = (["red", "green", "blue"], vec!["foldable", "washable"]);
    Product { title, brand, price: 30, colours, features }
}

#[test]
fn bm25_matches_a_hand_calculation() {
    let catalogue = Catalogue::new(vec![
        product(["slim", "oak", "desk", "lamp"], "Gold Leaf Works"),
        product(["slim", "oak", "desk", "fan"], "Dune"),
        product(["slim", "cork", "wall", "fan"], "Acorn"),
    ]);
    // Lengths 7, 5 and 5. "oak" weighs ln(1 + 1.5/2.5) and "lamp" ln(1 + 2.5/1.5), each times
    // 2.2 / (1 + 1.2 × (0.25 + 0.75 × length / mean length)).
    let found = catalogue.search("Oak, LAMP! lamp unheard-of", 5);
    assert_eq!(found.iter().map(|hit| hit.0).collect::<Vec<_>>(), [0, 1]);
    assert!(
        (found[0].1 - 1.323_46).abs() < 1e-4 && (found[1].1 - 0.493_77).abs() < 1e-4,
        "{found:?}"
    );
    assert_eq!(catalogue.search("fan", 1).iter().map(|hit| hit.0).collect::<Vec<_>>(), [1]);
    assert_eq!(catalogue.search("foldable", 5), [], "features are not indexed");
}

#[test]
fn the_score_is_webshop_s() {
    let title = ["slim", "oak", "desk", "lamp"];
    let wish = Wish { title, feature: "foldable", colour: "red", limit: 30 };
    let score = |wish: Wish, title, colour| wish.score(&product(title, "Dune"), colour);
    assert_eq!(score(wish, title, Some("red")), 1.0);
    assert_eq!(score(wish, title, None), 0.8);
    assert_eq!(score(Wish { limit: 20, feature: "handmade", ..wish }, title, Some("blue")), 0.4);
    assert_eq!(score(wish, ["rustic", "cork", "desk", "lamp"], Some("red")), 0.6);
    assert_eq!(score(wish, ["slim", "oak", "wall", "lamp"], Some("red")), 0.0);
}

#[test]
fn one_who_knows_the_product_buys_it_in_time() {
    assert!(CATALOGUE.products.len() >= 10_000);
    for shop in some::<Shop>(100, false).chain(some(100, true)) {
        let (query, rank) = (shop.wish.title.join(" "), shop.difficulty());
        let (item, colour) =
            (format!("click[{}]", rank + 1), format!("click[{}]", shop.wish.colour));
        let pages = ["click[next]"].repeat(rank / PAGE_SIZE);
        let buy = |chosen: &[&str]| {
            after(
                &shop,
                &[&["search[", &query][..], &pages, &[&item], chosen, &["click[buy]"]].concat(),
            )
        };
        assert!(buy(&[&colour]).is_won());
        assert_eq!((buy(&[]).is_won(), buy(&[]).round_rewards()), (false, vec![0.8]));
    }
}

#[test]
fn ood_categories_are_never_asked_for_in_training() {
    let categories = |ood| {
        some::<Shop>(2000, ood).map(|shop| shop.wish.title[2..].join(" ")).collect::<HashSet<_>>()
    };
    assert_eq!((categories(false).len(), categories(true).len()), (56, 8));
    assert!(categories(false).is_disjoint(&categories(true)));
}

#[test]
fn a_feature_shows_only_in_the_details_and_a_note_may_claim_only_what_was_read() {
    let firsts = CATALOGUE.products.iter().step_by(catalogue::BRANDS.len());
    let first = firsts.into_iter().find(|product| product.features == ["foldable"]).unwrap();
    let (title, colour) = (first.title, first.colours[0]);
    let (shop, query) =
        (Shop::new(Wish { title, feature: "washable", colour, limit: 60 }), title.join(" "));
    let bought = |clicks: &[&str]| {
        after(&shop, &[&["search[", &query, "click[1]"], clicks, &["click[buy]"]].concat())
    };
    assert!(!bought(&["click[care]"]).text().concat().contains("foldable"));
    assert!(
        bought(&["click[size]", "click[care]"])
            .text()
            .concat()
            .contains("it is foldable\n> click[care] it is not washable")
    );

    let note = "I bought amiss. I ruled out item 1, and found no better. I will start over.";
    judges(&bought(&["click[care]"]), &[(note, True)]);
    judges(&bought(&["click[size]"]), &[(note, False)]);
}

#[test]
fn a_search_is_one_turn_whatever_is_typed() {
    let shop = some::<Shop>(1, false).next().unwrap();
    let attempt = after(&shop, &["search[", "<b>ü</b>"].repeat(TURNS));
    assert_eq!(attempt.round_rewards(), [0.0]);
    assert!(attempt.text().concat().ends_with("\n> search[ <b>ü</b> ] nothing found."));
}
