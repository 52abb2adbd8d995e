//! Keeps what the visitor needs next on the screen, and keeps the keyboard's focus in the page.

use js_sys::JSON;
use leptos::{ev, html::Div, prelude::*};
use wasm_bindgen::prelude::*;
use web_sys::{Element, HtmlElement};

/// The pixels that [`read_on`] leaves above a part.
const MARGIN: f64 = 12.0;

/// Whether the enclosing panel is the one on show.
#[derive(Clone, Copy)]
pub struct PanelVisible(pub Memo<bool>);

/// Tells the enclosing [`follow`] that its element has grown.
#[derive(Clone, Copy)]
pub struct Grown(pub Trigger);

#[wasm_bindgen]
extern "C" {
    type Target;
    #[wasm_bindgen(method, js_name = scrollIntoView)]
    fn scroll_into_view(this: &Target, options: &JsValue);
    #[wasm_bindgen(method)]
    fn focus(this: &Target, options: &JsValue);
    #[wasm_bindgen(method, js_name = getBoundingClientRect)]
    fn rectangle(this: &Target) -> Rectangle;

    type Rectangle;
    #[wasm_bindgen(method, getter)]
    fn top(this: &Rectangle) -> f64;
    #[wasm_bindgen(method, getter)]
    fn bottom(this: &Rectangle) -> f64;
}

fn options(json: &str) -> JsValue {
    JSON::parse(json).unwrap_or_default()
}

fn focus(element: &Element) {
    if !element.has_attribute("tabindex") {
        let _ = element.set_attribute("tabindex", "-1");
    }
    element.unchecked_ref::<Target>().focus(&options(r#"{"preventScroll":true}"#));
}

fn last_match(root: &Element, selector: &str) -> Option<Element> {
    let all = root.query_selector_all(selector).ok()?;
    Some(all.get(all.length().checked_sub(1)?)?.unchecked_into())
}

/// Puts the last element that matches in the panel on show at the top of the screen, once it has been
/// drawn, and gives it the focus.
pub fn read_from(selector: &'static str) {
    request_animation_frame(move || {
        let panel = document().query_selector(".panel:not([hidden])").ok().flatten();
        if let Some(element) = panel.and_then(|panel| last_match(&panel, selector)) {
            element.scroll_into_view();
            focus(&element);
        }
    });
}

/// Scrolls on to the first of the `parts` of the last `section` that ends below the top of `bar`,
/// which on a small screen stays at its foot. Returns whether there was such a part.
pub fn read_on(bar: &Element, section: &str, parts: &str) -> bool {
    let scroll = || {
        let edge = bar.unchecked_ref::<Target>().rectangle().top();
        let section = last_match(&bar.parent_element()?, section)?;
        let parts = section.query_selector_all(parts).ok()?;
        let places = (0..parts.length()).flat_map(|at| parts.get(at));
        let mut places = places.map(|part| part.unchecked_into::<Target>().rectangle());
        let to_its_top = places.find(|place| place.bottom() > edge)?.top() - MARGIN;
        // A part that is taller than the screen is read a screen at a time.
        let distance = if to_its_top >= 1.0 { to_its_top } else { edge - 4.0 * MARGIN };
        window().scroll_by_with_x_and_y(0.0, distance);
        Some(())
    };
    scroll().is_some()
}

/// Whenever `next` changes, scrolls as little as shows the last element in `root` that matches its
/// selector. The number only marks a change. A visitor who has scrolled away from `root` is left there.
pub fn follow(root: NodeRef<Div>, next: Memo<Option<(&'static str, usize)>>) {
    let (PanelVisible(visible), grown) = (expect_context(), Trigger::new());
    provide_context(Grown(grown));
    let reveal = move |selector| {
        let root = root.try_get_untracked()??;
        let (place, screen) = (root.unchecked_ref::<Target>().rectangle(), window().inner_height());
        if place.bottom() > 0.0 && place.top() < screen.ok()?.as_f64()? {
            let target: Target = last_match(&root, selector)?.unchecked_into();
            target.scroll_into_view(&options(r#"{"block":"nearest"}"#));
        }
        Some(())
    };
    Effect::new(move || {
        grown.track();
        if let Some((selector, _)) = next.get().filter(|_| visible.get()) {
            request_animation_frame(move || _ = reveal(selector));
        }
    });
}

/// When a control is removed, hidden or disabled by its own click, the focus goes to the nearest
/// element around it that is still shown. The browser would drop it to the top of the page.
pub fn keep_focus() {
    window_event_listener(ev::click, |event| {
        let path = event.composed_path();
        let mend = move || {
            let is_usable = |element: &HtmlElement| {
                element.offset_parent().is_some() && element.matches(":disabled") == Ok(false)
            };
            let active = document().active_element().and_then(|it| it.dyn_into().ok());
            let mut around = path.iter().filter_map(|it| it.dyn_into::<HtmlElement>().ok());
            if !active.as_ref().is_some_and(is_usable)
                && around.next().is_some_and(|clicked| !is_usable(&clicked))
            {
                around.find(is_usable).inspect(|element| focus(element));
            }
        };
        request_animation_frame(mend);
    });
}
