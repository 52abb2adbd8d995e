//! One worker, and the conversation with it.

use std::collections::HashSet;

use futures::{StreamExt, channel::mpsc};
use js_sys::{Function, Map, Promise, Reflect};
use mage_worker::{BUILD, Fault, Message, ModelFiles, Reply, Request, from_js, to_js};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ErrorEvent, MessageEvent, Worker};

use super::ModelId;
use crate::locks;

pub const OUTDATED: &str = "the site has been updated, so reload the page";

type Mail = Result<Message<Reply>, Fault>;

/// Dropping it ends the worker.
pub struct Link {
    worker: Worker,
    /// `cpu`, `webgpu` or `train`.
    pub kind: &'static str,
    /// What the worker has asked the visitor to be told.
    pub notice: Option<String>,
    inbox: mpsc::UnboundedReceiver<Mail>,
    /// The lock that the worker holds for as long as it lives, and a way to report its end.
    life: (String, mpsc::UnboundedSender<Mail>),
    _listener: Closure<dyn Fn(JsValue)>,
    /// The id of the last request; 0 before the first.
    id: u32,
    models: HashSet<ModelId>,
    /// The files of the visitor's model that it holds.
    own: Option<Map>,
}

fn broken(error: JsValue) -> Fault {
    let message = error.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    Fault::Device(message.unwrap_or_else(|| format!("{error:?}")))
}

impl Link {
    pub fn spawn(kind: &'static str) -> Result<Self, Fault> {
        let lock = format!("mage-{}", (js_sys::Math::random() * 2f64.powi(53)) as u64);
        // A relative URL, so that the site works under any path.
        let worker = Worker::new(&format!("worker.js?device={kind}&build={BUILD}&lock={lock}"))
            .map_err(broken)?;
        let (sender, inbox) = mpsc::unbounded();
        let life = (lock, sender.clone());
        let listener = Closure::<dyn Fn(JsValue)>::new(move |event: JsValue| {
            let _ = sender.unbounded_send(match event.dyn_ref::<MessageEvent>() {
                Some(message) => from_js(message.data()),
                None => Err(Fault::Device(match event.dyn_ref::<ErrorEvent>() {
                    Some(error) => error.message(),
                    None => "its code could not be downloaded".into(),
                })),
            });
        });
        worker.set_onmessage(Some(listener.as_ref().unchecked_ref()));
        worker.set_onerror(Some(listener.as_ref().unchecked_ref()));
        let (notice, models, own) = Default::default();
        Ok(Self { worker, kind, notice, inbox, life, _listener: listener, id: 0, models, own })
    }

    pub fn holds(&self, model: ModelId) -> bool {
        self.models.contains(&model)
    }

    pub async fn load(&mut self, model: ModelId, files: ModelFiles) -> Result<(), Fault> {
        self.request(Request::Load { model: model.path(), files }, drop).await?;
        self.models.insert(model);
        Ok(())
    }

    pub fn holds_own(&self, files: &Map) -> bool {
        self.own.as_ref() == Some(files)
    }

    /// Gives the last reply. The drafts of a reflection go to `on_draft`.
    pub async fn request(
        &mut self,
        body: Request,
        on_draft: impl Fn(String),
    ) -> Result<Reply, Fault> {
        if self.id == 0 {
            if !matches!(self.receive().await?, Reply::Ready { build } if build == BUILD) {
                return Err(Fault::Device(OUTDATED.into()));
            }
            let (lock, sender) = self.life.clone();
            let ended = Err(Fault::Device("the browser ended its worker".into()));
            locks::when_free(&lock, move || drop(sender.unbounded_send(ended)));
        }
        self.id += 1;
        let opening = if let Request::Open(files) = &body { Some(files.clone()) } else { None };
        self.own.take_if(|_| opening.is_some());
        self.worker.post_message(&to_js(&Message { id: self.id, body })).map_err(broken)?;
        loop {
            match self.receive().await? {
                Reply::Writing(text) => on_draft(text),
                Reply::Notice(text) => self.notice = Some(text),
                last => {
                    self.own = opening.or(self.own.take());
                    return Ok(last);
                }
            }
        }
    }

    async fn receive(&mut self) -> Result<Reply, Fault> {
        loop {
            let Message { id, body } = self.inbox.next().await.expect("the listener is alive")?;
            match body {
                _ if id != 0 && id != self.id => {}
                Reply::Failed(fault) => return Err(fault),
                reply => return Ok(reply),
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}

/// Asks before any GPU code is downloaded. A software adapter is far slower than the CPU worker.
pub async fn require_hardware_gpu() -> Result<(), Fault> {
    let get = |object: &JsValue, key: &str| Reflect::get(object, &key.into()).unwrap_or_default();
    let refuse = |cause: &str| Err(Fault::Device(cause.into()));
    let gpu = get(&leptos::prelude::window().navigator(), "gpu");
    let Ok(request) = get(&gpu, "requestAdapter").dyn_into::<Function>() else {
        return refuse("this browser does not offer it");
    };
    let promise: Promise = request.call0(&gpu).map_err(broken)?.unchecked_into();
    let adapter = JsFuture::from(promise).await.map_err(broken)?;
    if adapter.is_falsy() {
        return refuse("this browser has no GPU to offer");
    }
    // The flag has moved from the adapter to its info, and browsers differ.
    if [get(&adapter, "info"), adapter].iter().any(|at| get(at, "isFallbackAdapter").is_truthy()) {
        return refuse("this browser would only imitate a GPU, slowly");
    }
    Ok(())
}
