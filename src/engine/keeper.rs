//! Carries out orders one at a time, on the best device that works.

use std::collections::{HashMap, HashSet};

use futures::{
    FutureExt, StreamExt,
    channel::{mpsc, oneshot},
    future::select,
};
use leptos::{prelude::*, task::spawn_local};
use mage_worker::{Fault, ModelFiles, Reply, Request};

use super::{
    Activity, Device, ModelId, Role, Status,
    download::download,
    link::{Link, OUTDATED, require_hardware_gpu},
};

pub struct Order {
    /// The one that has to be loaded first.
    pub model: Option<ModelId>,
    /// None if the model is only to be loaded.
    pub request: Option<Request>,
    pub drafts: mpsc::UnboundedSender<String>,
    pub done: oneshot::Sender<Result<Reply, String>>,
}

pub enum Command {
    Order(Order),
    /// Go on with this worker, which has passed the self-check on the GPU.
    Adopt(Link),
    /// The files of the visitor's model from now on.
    Keep(js_sys::Map),
}

pub struct Keeper {
    /// Where the next worker starts.
    device: Device,
    /// Whether to try the GPU as soon as the CPU is playing. Its code is several times larger.
    upgrade: bool,
    link: Option<Link>,
    files: HashMap<ModelId, ModelFiles>,
    own: js_sys::Map,
    /// Whether a download has come damaged, so that the browser's cache is not to be trusted.
    bypass_cache: bool,
    /// The workers' notices so far. Each is shown once.
    told: HashSet<String>,
    status: Status,
    commands: mpsc::UnboundedSender<Command>,
}

impl Keeper {
    pub fn new(
        forced: Option<Device>,
        status: Status,
        commands: mpsc::UnboundedSender<Command>,
    ) -> Self {
        let reason = forced.map_or("Looking for a GPU.", |_| "The address asks for this device.");
        status.reason.set(reason.into());
        Self {
            device: forced.unwrap_or(Device::Cpu),
            upgrade: forced.is_none(),
            link: None,
            files: HashMap::new(),
            own: js_sys::Map::new(),
            bypass_cache: false,
            told: HashSet::new(),
            status,
            commands,
        }
    }

    pub async fn serve(
        mut self,
        mut commands: mpsc::UnboundedReceiver<Command>,
        mut retries: mpsc::UnboundedReceiver<()>,
    ) {
        while let Some(command) = commands.next().await {
            match command {
                Command::Order(order) => self.carry_out(order, &mut retries).await,
                Command::Keep(files) => self.own = files,
                Command::Adopt(link) => {
                    (self.link, self.device) = (Some(link), Device::WebGpu);
                    self.status.device.set(Some(Device::WebGpu));
                    self.status.reason.set("Your GPU passed the model’s self-check.".into());
                }
            }
        }
    }

    async fn carry_out(&mut self, mut order: Order, retries: &mut mpsc::UnboundedReceiver<()>) {
        let (mut has_failed, shipped) = (false, order.model.filter(|it| it.role != Role::Own));
        let outcome = loop {
            if order.done.is_canceled() {
                break Err(String::new());
            }
            let cause = match self.attempt(&order).await {
                Ok(reply) => break Ok(reply),
                Err(Fault::Request(cause)) => break Err(cause),
                Err(Fault::Device(cause)) if cause == OUTDATED => {
                    self.link = None;
                    self.status.activity.set(Activity::Outdated);
                    order.done.cancellation().await;
                    continue;
                }
                Err(Fault::Device(cause)) if self.device == Device::WebGpu => {
                    self.fall_back(&cause);
                    continue;
                }
                Err(Fault::Device(cause)) => {
                    // A model that fails its self-check on the CPU has most likely come damaged.
                    let link = self.link.take();
                    if let Some(model) =
                        shipped.filter(|it| link.is_none_or(|link| !link.holds(*it)))
                    {
                        self.files.remove(&model);
                        self.bypass_cache = true;
                    }
                    // Trying again would only crash another worker.
                    if matches!(order.request, Some(Request::Open(_))) {
                        break Err(format!("{cause}. If memory ran out, choose a smaller one"));
                    }
                    format!("The model could not be run: {cause}.")
                }
                Err(Fault::Files(cause)) => {
                    let Some(model) = shipped else { break Err(cause) };
                    self.files.remove(&model);
                    self.bypass_cache = true;
                    format!("The model could not be loaded: {cause}.")
                }
            };
            // The first failure gets another try unasked.
            if std::mem::replace(&mut has_failed, true) {
                while retries.next().now_or_never().flatten().is_some() {}
                self.status.activity.set(Activity::Failed(cause));
                select(retries.next(), order.done.cancellation()).await;
            }
        };
        if *self.status.activity.read_untracked() != Activity::Ready {
            self.status.activity.set(Activity::Ready);
        }
        let _ = order.done.send(outcome);
    }

    async fn attempt(&mut self, order: &Order) -> Result<Reply, Fault> {
        let Self { status, device, .. } = *self;
        let waiting = |what, share| status.activity.set(Activity::Loading(what, share));
        let is_own = |model: &ModelId| model.role == Role::Own;
        // The CPU's first worker is small, and runs the shipped models alone.
        let needs_more = order.model.as_ref().is_some_and(is_own)
            || matches!(order.request, Some(Request::Open(_)));
        let kind = if needs_more && device == Device::Cpu { "train" } else { device.name() };
        self.link.take_if(|link| needs_more && link.kind != kind);
        // A worker that is started first loads while the model downloads.
        let link = match &mut self.link {
            Some(link) => link,
            none => none.insert(Link::spawn(kind)?),
        };
        if order.model.as_ref().is_some_and(is_own) && !link.holds_own(&self.own) {
            waiting("Starting your model", None);
            link.request(Request::Open(self.own.clone()), drop).await?;
            status.activity.set(Activity::Ready);
        } else if matches!(order.request, Some(Request::Open(_))) {
            waiting("Checking your model", None);
        }
        if let Some(model) = order.model.filter(|model| !is_own(model) && !link.holds(*model)) {
            if !self.files.contains_key(&model) {
                let progress = |share| waiting("Downloading the model", share);
                let files = download(&model.path(), self.bypass_cache, progress)
                    .await
                    .map_err(Fault::Files)?;
                self.files.insert(model, files);
            }
            let files = &self.files[&model];
            let on_gpu = device == Device::WebGpu;
            waiting(
                if on_gpu { "Checking the model on the GPU" } else { "Starting the model" },
                None,
            );
            link.load(model, files.clone()).await?;
            status.device.set(Some(device));
            status.activity.set(Activity::Ready);
            if std::mem::take(&mut self.upgrade) {
                spawn_local(try_gpu(model, files.clone(), status, self.commands.clone()));
            }
        }
        let Some(request) = order.request.clone() else { return Ok(Reply::Loaded) };
        let reply = link.request(request, |text| drop(order.drafts.unbounded_send(text))).await;
        if let Some(notice) = link.notice.take().filter(|text| self.told.insert(text.clone())) {
            status.notices.write().push(notice);
        }
        reply
    }

    fn fall_back(&mut self, cause: &str) {
        (self.link, self.device) = (None, Device::Cpu);
        let reason = format!("WebGPU failed, so the model runs on the CPU. The cause: {cause}.");
        self.status.notices.write().push(reason.clone());
        self.status.reason.set(reason);
    }
}

async fn try_gpu(
    model: ModelId,
    files: ModelFiles,
    status: Status,
    commands: mpsc::UnboundedSender<Command>,
) {
    let checked = async {
        require_hardware_gpu().await?;
        let mut link = Link::spawn(Device::WebGpu.name())?;
        link.load(model, files).await.map(|()| link)
    };
    match checked.await {
        Ok(link) => drop(commands.unbounded_send(Command::Adopt(link))),
        Err(Fault::Device(cause) | Fault::Files(cause) | Fault::Request(cause)) => {
            status.reason.set(format!("WebGPU is not used: {cause}."));
        }
    }
}
