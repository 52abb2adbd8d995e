//! The shop front: a search box, the results, and a product's page.

use leptos::prelude::*;
use mage_core::Answer;
use mage_games::shop::{DETAILS, GAME, Page, Product, Shop, TURNS};

use super::scene::{Scene, icon, world_view};
use crate::{
    boards::game_view::{GameView, Person},
    playback::Playback,
};

pub const VIEW: GameView = GameView {
    studies: &["shop"],
    paper: &[
        ("WebShop, with MAGE", "100%"),
        ("WebShop, with GiGPO, its best baseline", "79.7%"),
        ("Out of distribution, with MAGE; with GiGPO", "96.1%; 68.8%"),
    ],
    ..world_view(
        GAME,
        "Buy exactly what is asked for, among 12,288 products, in twelve turns. Choose the colour before \
         you buy. Whether a thing is washable, foldable or handmade shows only in its details. The world \
         is our own, after WebShop.",
        board,
    )
};

const LONGEST_QUERY: &str = "80";

fn picture(product: &Product) -> AnyView {
    icon(match product.title[3] {
        "lamp" => "M8 3h8l3 9H5zM12 12v9M8 21h8",
        "fan" => "M12 2a7 7 0 1 0 .01 0M12 9V4M12 9l4 3M12 9l-4 3M12 16v5M8 21h8",
        "clock" => "M12 3a9 9 0 1 0 .01 0M12 7v5l3 2",
        "shelf" => "M4 3v18M20 3v18M4 8h16M4 15h16",
        "mirror" => "M12 2a7 10 0 1 0 .01 0M10 10l3-3M11 14l4-4",
        "basket" => "M3 11h18l-2 10H5zM6 11a6 7 0 0 1 12 0",
        "stool" => "M6 5h12v3H6zM8 8 5 21M16 8l3 13M7 15h10",
        _ => "M2 12l3 5h14l3-5zM8 14.5h8",
    })
}

fn link(scene: Scene, class: &'static str, name: String, face: impl IntoView + 'static) -> AnyView {
    scene.button(move || class.into(), move || format!("click[{name}]"), face)
}

fn results(scene: Scene, shop: &Shop, page: usize) -> AnyView {
    let card = |rank: usize| {
        let product = shop.results()[rank];
        let face = view! {
            {picture(product)}
            <span><small>{format!("{}. ", rank + 1)}</small>{product.title.join(" ")}</span>
            <b>{format!("${}", product.price)}</b>
        };
        let class = if shop.has_opened(rank) { "product seen" } else { "product" };
        link(scene, class, (rank + 1).to_string(), face)
    };
    view! {
        <div class="products">{shop.ranks_on(page).map(card).collect_view()}</div>
        {shop.results().is_empty().then(|| view! { <p class="blank">"Nothing found."</p> })}
        <div class="commands">
            {link(scene, "command", "previous".into(), "Previous")} {link(scene, "command", "next".into(), "Next")}
        </div>
    }
    .into_any()
}

fn item(scene: Scene, shop: &Shop, rank: usize, chosen: Option<&'static str>) -> AnyView {
    let product = shop.results()[rank];
    let swatch = |colour: &'static str| {
        let face = view! { <i style:background=colour />{colour} };
        link(
            scene,
            if chosen == Some(colour) { "command here" } else { "command" },
            colour.into(),
            face,
        )
    };
    let told = |feature| {
        format!(
            "It is {}{feature}. ",
            if product.features.contains(&feature) { "" } else { "not " }
        )
    };
    let details: String = shop.features_read(rank).map(told).collect();
    let is_bought = matches!(shop.page(), Page::Bought { .. });
    view! {
        <div class="item">
            {picture(product)}
            <div>
                <b>{format!("{}, ${}", product.title.join(" "), product.price)}</b>
                <p>{format!("Result {}, by {}", rank + 1, product.brand)}</p>
                <p>{details}</p>
            </div>
        </div>
        <div class="commands">{product.colours.map(swatch)}</div>
        <div class="commands">{DETAILS.map(|(page, _)| link(scene, "command", page.into(), format!("About its {page}")))}</div>
        <div class="commands">
            {link(scene, "command", "back".into(), "Back")}
            {link(scene, "command buy", "buy".into(), if is_bought { "Bought" } else { "Buy" })}
        </div>
    }
    .into_any()
}

/// How the purchase differs from the instruction, if there has been one and it does.
fn shortfall(shop: &Shop) -> Option<String> {
    let Page::Bought { rank, colour } = shop.page() else { return None };
    let (product, wish) = (shop.results()[rank], shop.wish());
    let faults = [
        (product.title != wish.title, format!("it is no {}", wish.title.join(" "))),
        (!product.features.contains(&wish.feature), format!("it is not {}", wish.feature)),
        (colour.is_none(), "no colour was chosen".into()),
        (colour.is_some_and(|it| it != wish.colour), format!("it is not {}", wish.colour)),
        (product.price > wish.limit, format!("it costs over ${}", wish.limit)),
    ];
    let faults: Vec<_> = faults.into_iter().filter(|it| it.0).map(|it| it.1).collect();
    (!faults.is_empty()).then(|| format!("Not what was asked for: {}.", faults.join("; ")))
}

fn board(playback: Playback, person: Option<Person>) -> AnyView {
    let (scene, typed) = (Scene::new(playback, person), RwSignal::new(String::new()));
    let cannot_search = move || !scene.open.read().iter().any(|command| command == "search[");
    let search = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        if !untrack(cannot_search) && !typed.read_untracked().trim().is_empty() {
            scene.give("search[");
            let _ = playback.meta.write().answer(Answer::Reflection(typed.get_untracked()));
        }
    };
    let query = move || match scene.world(Shop::page) {
        _ if person.is_some() => typed.get(),
        Page::Typing => playback.draft.get().unwrap_or_default().trim().to_owned(),
        _ => scene.world(|shop: &Shop| shop.query().to_owned()),
    };
    let page = move || {
        scene.world(|shop: &Shop| match shop.page() {
            Page::Home | Page::Typing => {
                view! { <p class="blank">"Search to begin."</p> }.into_any()
            }
            Page::Results(page) => results(scene, shop, page),
            Page::Item { rank, colour } | Page::Bought { rank, colour } => {
                item(scene, shop, rank, colour)
            }
        })
    };
    let drawing = view! {
        <div class="plan front">
            <form role="search" on:submit=search>
                <input
                    aria-label="Search the shop"
                    maxlength=LONGEST_QUERY
                    readonly=person.is_none()
                    prop:value=query
                    on:input=move |event| typed.set(event_target_value(&event))
                />
                <button class="command" disabled=person.is_none() aria-disabled=move || cannot_search().to_string()>
                    "Search"
                </button>
            </form>
            {page}
        </div>
        {scene.remark(move || scene.world(shortfall))}
    };
    let wish = move || scene.world(|shop: &Shop| shop.wish().sentence());
    scene.frame("shop", wish, move || (scene.world(Shop::turns_left), TURNS, "turns"), drawing)
}
