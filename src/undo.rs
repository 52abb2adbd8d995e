//! Undo. Each panel keeps a stack of the actions that erased some of the visitor's work.

use leptos::prelude::*;

use crate::job::{Job, pause};

const MAX_ENTRIES: usize = 20;
/// How long the bar floats over the page, in milliseconds. It then moves to the end of its panel.
const FLOAT_MS: u32 = 8000;

/// A sentence that says what was erased, and the function that brings it back.
type Entry = (&'static str, Box<dyn FnOnce()>);

#[derive(Clone, Copy)]
pub struct Undo {
    entries: RwSignal<Vec<Entry>, LocalStorage>,
    floating: Job,
}

impl Undo {
    pub fn new() -> Self {
        Self { entries: RwSignal::new_local(Vec::new()), floating: Job::new() }
    }

    pub fn offer(self, what: &'static str, restore: impl FnOnce() + 'static) {
        self.push((what, Box::new(restore)));
    }

    fn push(self, entry: Entry) {
        self.entries.update(|entries| {
            entries.push(entry);
            entries.drain(..entries.len().saturating_sub(MAX_ENTRIES));
        });
        self.floating.start(async {
            pause(FLOAT_MS).await;
            Ok(())
        });
    }

    pub fn bar(self) -> AnyView {
        let last = move || self.entries.with(|entries| entries.last().map(|entry| entry.0));
        let undo = move |_| {
            let entry = self.entries.try_update(Vec::pop).flatten();
            entry.into_iter().for_each(|(_, restore)| restore());
        };
        view! {
            <div class="undo" class:floating=move || self.floating.is_running() hidden=move || last().is_none()>
                <p role="status">{last}</p>
                <button on:click=undo>"Undo"</button>
            </div>
        }
        .into_any()
    }
}

/// A view, and a function that gives the work that has been done in it, if any.
pub type ViewWithWork<W> = (AnyView, Box<dyn Fn() -> Option<W> + Send + Sync>);

/// A view whose work belongs to its `settings`, and goes when they change. Undoing the change calls
/// `choose` with the old settings, and hands the old work to `build`.
pub fn rebuilt_on_change<S, W>(
    what: &'static str,
    settings: Memo<S>,
    choose: impl Fn(S) + Copy + Send + 'static,
    build: impl Fn(Option<W>) -> Option<ViewWithWork<W>> + Send + 'static,
) -> AnyView
where
    S: Clone + Send + Sync + 'static,
    W: Send + Sync + 'static,
{
    let (undo, dropped, restored) =
        (expect_context::<Undo>(), StoredValue::new(None), RwSignal::new(None));
    let content = move || {
        let present = settings.get();
        if let Some((old, work)) = dropped.try_update_value(Option::take).flatten() {
            undo.offer(what, move || {
                restored.set(Some(work));
                choose(old);
            });
        }
        restored.track();
        let (view, snapshot) = untrack(|| build(restored.update_untracked(Option::take)))?;
        on_cleanup(move || {
            dropped.try_set_value(untrack(snapshot).map(|work| (present, work)));
        });
        Some(view)
    };
    content.into_any()
}
