//! What the engine is doing, as the page shows it.

use leptos::prelude::*;
use mage_core::choice;

choice! {
    pub enum Device as "device" { Cpu = "cpu", WebGpu = "webgpu" }
}

#[derive(Clone, Default, PartialEq)]
pub enum Activity {
    #[default]
    Ready,
    /// What is being waited for, and the share of it that is done, if that is known.
    Loading(&'static str, Option<f64>),
    /// The workers on the server are of a later release than this page.
    Outdated,
}

#[derive(Clone, Copy, Default)]
pub struct Status {
    pub activity: RwSignal<Activity>,
    /// The game and the cause of each failure whose request waits for the visitor to try again.
    pub failures: RwSignal<Vec<(Option<&'static str>, String)>>,
    /// The device in use. It is `None` until a model has been loaded.
    pub device: RwSignal<Option<Device>>,
    /// A sentence that says why that device is in use.
    pub reason: RwSignal<String>,
    /// Messages for the visitor that do not stop the page.
    pub notices: RwSignal<Vec<String>>,
}
