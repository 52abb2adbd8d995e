//! The worker supervisor, which runs requests one at a time on the best device that works, and
//! replaces a worker that fails. A request that waits for a download, or for the visitor to try again,
//! holds up no other.

use std::collections::{HashMap, HashSet};

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
};
use leptos::{prelude::*, task::spawn_local};
use mage_worker::{ModelFiles, Reply, Request, WorkerError};

use super::{
    connection::{OUTDATED, WorkerConnection, require_hardware_gpu},
    download::download,
    model_id::{ModelId, Role},
    status::{Activity, Device, Status},
};

const DOWNLOADING: &str = "Downloading the model";

pub struct QueuedRequest {
    /// The model that has to be loaded before the request is sent.
    pub model: Option<ModelId>,
    /// `None` if the model is only to be loaded.
    pub request: Option<Request>,
    pub drafts: mpsc::UnboundedSender<String>,
    pub done: oneshot::Sender<Result<Reply, String>>,
    pub has_failed: bool,
}

pub enum Command {
    Execute(QueuedRequest),
    /// Switches to this worker, which has passed the self-check on the GPU.
    SwitchToGpu(WorkerConnection),
    /// Replaces the files of the visitor's model.
    SetCustomFiles(js_sys::Map),
    Downloaded(ModelId, Result<ModelFiles, String>),
    /// Runs the failed requests again.
    Retry,
}

pub struct WorkerSupervisor {
    /// The device on which the next worker starts.
    device: Device,
    /// Whether to try the GPU once the CPU is playing. The CPU goes first because the GPU worker is
    /// several times larger to download.
    upgrade: bool,
    worker: Option<WorkerConnection>,
    files: HashMap<ModelId, ModelFiles>,
    /// The requests that wait for each model that is being downloaded.
    downloads: HashMap<ModelId, Vec<QueuedRequest>>,
    /// The requests that have failed twice, each with the cause.
    failed: Vec<(QueuedRequest, String)>,
    custom_files: js_sys::Map,
    /// Whether a download has arrived damaged. The browser's cache is then no longer trusted.
    bypass_cache: bool,
    /// The workers' notices so far. Each is shown once.
    shown_notices: HashSet<String>,
    status: Status,
    commands: mpsc::UnboundedSender<Command>,
}

impl WorkerSupervisor {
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
            worker: None,
            files: HashMap::new(),
            downloads: HashMap::new(),
            failed: Vec::new(),
            custom_files: js_sys::Map::new(),
            bypass_cache: false,
            shown_notices: HashSet::new(),
            status,
            commands,
        }
    }

    pub async fn serve(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        while let Some(command) = commands.next().await {
            match command {
                Command::Execute(queued) => self.execute(queued).await,
                Command::SetCustomFiles(files) => self.custom_files = files,
                Command::SwitchToGpu(worker) => {
                    (self.worker, self.device) = (Some(worker), Device::WebGpu);
                    self.status.device.set(Some(Device::WebGpu));
                    self.status.reason.set("Your GPU passed the model’s self-check.".into());
                }
                Command::Downloaded(model, outcome) => {
                    let outcome = outcome.map(|files| self.files.insert(model, files));
                    self.bypass_cache |= outcome.is_err();
                    for queued in self.downloads.remove(&model).unwrap_or_default() {
                        match &outcome {
                            Ok(_) => self.requeue(queued),
                            Err(cause) => self
                                .fail(queued, format!("The model could not be loaded: {cause}.")),
                        }
                    }
                }
                Command::Retry => self.retry(|_| true),
            }
            self.publish();
        }
    }

    fn requeue(&self, queued: QueuedRequest) {
        let _ = self.commands.unbounded_send(Command::Execute(queued));
    }

    /// The first failure is retried automatically. After a second, the visitor has to ask.
    fn fail(&mut self, mut queued: QueuedRequest, cause: String) {
        match std::mem::replace(&mut queued.has_failed, true) {
            false => self.requeue(queued),
            true => self.failed.push((queued, cause)),
        }
    }

    fn retry(&mut self, is_chosen: impl Fn(&QueuedRequest) -> bool) {
        for (queued, cause) in std::mem::take(&mut self.failed) {
            match is_chosen(&queued) {
                true => self.requeue(queued),
                false => self.failed.push((queued, cause)),
            }
        }
    }

    /// Brings the status up to date after a command.
    fn publish(&mut self) {
        self.failed.retain(|(queued, _)| !queued.done.is_canceled());
        let shown = self.failed.iter().filter(|(_, cause)| cause != OUTDATED);
        let failures: Vec<_> =
            shown.map(|(it, cause)| (it.model.map(|it| it.game), cause.clone())).collect();
        if *self.status.failures.read_untracked() != failures {
            self.status.failures.set(failures);
        }
        let activity = match self.status.activity.get_untracked() {
            _ if self.failed.iter().any(|(_, cause)| cause == OUTDATED) => Activity::Outdated,
            _ if self.downloads.is_empty() => Activity::Ready,
            downloading @ Activity::Loading(DOWNLOADING, _) => downloading,
            _ => Activity::Loading(DOWNLOADING, None),
        };
        if *self.status.activity.read_untracked() != activity {
            self.status.activity.set(activity);
        }
    }

    /// Holds the request back until the model's files have arrived.
    fn await_download(&mut self, model: ModelId, queued: QueuedRequest) {
        // The worker is started now, so that its code loads meanwhile. A failure will show later.
        let _ = self.start_worker(&queued);
        let (status, commands, bypass_cache) =
            (self.status, self.commands.clone(), self.bypass_cache);
        let start = || {
            spawn_local(async move {
                let progress = |share| status.activity.set(Activity::Loading(DOWNLOADING, share));
                let outcome = download(&model.path(), bypass_cache, progress).await;
                let _ = commands.unbounded_send(Command::Downloaded(model, outcome));
            });
            Vec::new()
        };
        self.downloads.entry(model).or_insert_with(start).push(queued);
    }

    async fn execute(&mut self, queued: QueuedRequest) {
        let shipped = queued.model.filter(|it| it.role != Role::Custom);
        if queued.done.is_canceled() {
            return;
        }
        if let Some(model) = shipped.filter(|model| !self.files.contains_key(model)) {
            return self.await_download(model, queued);
        }
        let outcome = loop {
            let cause = match self.attempt(&queued).await {
                Ok(reply) => {
                    self.retry(|failed| failed.model == queued.model);
                    break Ok(reply);
                }
                Err(WorkerError::Request(cause)) => break Err(cause),
                Err(WorkerError::Device(cause)) if cause == OUTDATED => {
                    self.worker = None;
                    return self.failed.push((queued, cause));
                }
                Err(WorkerError::Device(cause)) if self.device == Device::WebGpu => {
                    self.fall_back(&cause);
                    continue;
                }
                Err(WorkerError::Device(cause)) => {
                    // A model that fails its self-check on the CPU has most likely come damaged.
                    let worker = self.worker.take();
                    if let Some(model) =
                        shipped.filter(|it| worker.is_none_or(|worker| !worker.holds(*it)))
                    {
                        self.files.remove(&model);
                        self.bypass_cache = true;
                    }
                    // Trying again would only crash another worker.
                    if matches!(queued.request, Some(Request::Open(_))) {
                        break Err(format!("{cause}. If memory ran out, choose a smaller one"));
                    }
                    format!("The model could not be run: {cause}.")
                }
                Err(WorkerError::Files(cause)) => {
                    let Some(model) = shipped else { break Err(cause) };
                    self.files.remove(&model);
                    self.bypass_cache = true;
                    format!("The model could not be loaded: {cause}.")
                }
            };
            return self.fail(queued, cause);
        };
        let _ = queued.done.send(outcome);
    }

    /// Makes sure that the present worker is one that can handle the request.
    fn start_worker(&mut self, queued: &QueuedRequest) -> Result<(), WorkerError> {
        let has_custom_model = queued.model.is_some_and(|model| model.role == Role::Custom)
            || matches!(queued.request, Some(Request::Open(_)));
        // These are the workers that can do the job, with the smallest first.
        let able: &[&str] = match self.device {
            Device::WebGpu => &["webgpu"],
            Device::Cpu if has_custom_model => &["train"],
            Device::Cpu if queued.request.as_ref().is_some_and(Request::needs_game) => {
                &["games", "train"]
            }
            Device::Cpu => &["cpu", "games", "train"],
        };
        self.worker.take_if(|worker| !able.contains(&worker.kind));
        if self.worker.is_none() {
            self.worker = Some(WorkerConnection::spawn(able[0])?);
        }
        Ok(())
    }

    async fn attempt(&mut self, queued: &QueuedRequest) -> Result<Reply, WorkerError> {
        let Self { status, device, .. } = *self;
        let show_loading = |what, share| status.activity.set(Activity::Loading(what, share));
        let is_custom = |model: &ModelId| model.role == Role::Custom;
        self.start_worker(queued)?;
        let worker = self.worker.as_mut().expect("it was just started");
        if queued.model.as_ref().is_some_and(is_custom) && !worker.holds_custom(&self.custom_files)
        {
            show_loading("Starting your model", None);
            worker.request(Request::Open(self.custom_files.clone()), drop).await?;
            status.activity.set(Activity::Ready);
        } else if matches!(queued.request, Some(Request::Open(_))) {
            show_loading("Checking your model", None);
        }
        if let Some(model) = queued.model.filter(|model| !is_custom(model) && !worker.holds(*model))
        {
            let files = &self.files[&model];
            let on_gpu = device == Device::WebGpu;
            show_loading(
                if on_gpu { "Checking the model on the GPU" } else { "Starting the model" },
                None,
            );
            worker.load(model, files.clone()).await?;
            status.device.set(Some(device));
            status.activity.set(Activity::Ready);
            if std::mem::take(&mut self.upgrade) {
                spawn_local(try_gpu(model, files.clone(), status, self.commands.clone()));
            }
        }
        let Some(request) = queued.request.clone() else { return Ok(Reply::Loaded) };
        let reply = worker.request(request, |text| drop(queued.drafts.unbounded_send(text))).await;
        if let Some(notice) =
            worker.notice.take().filter(|text| self.shown_notices.insert(text.clone()))
        {
            status.notices.write().push(notice);
        }
        // In a game with no shipped model, the visitor's model is the first to reach a device.
        if matches!(reply, Ok(Reply::Opened { .. })) && status.device.get_untracked().is_none() {
            status.device.set(Some(device));
            if self.upgrade {
                status.reason.set("The GPU is tried once a shipped model has been loaded.".into());
            }
        }
        reply
    }

    fn fall_back(&mut self, cause: &str) {
        (self.worker, self.device) = (None, Device::Cpu);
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
        let mut worker = WorkerConnection::spawn(Device::WebGpu.name())?;
        worker.load(model, files).await.map(|()| worker)
    };
    match checked.await {
        Ok(worker) => drop(commands.unbounded_send(Command::SwitchToGpu(worker))),
        Err(error) => status.reason.set(format!("WebGPU is not used: {}.", error.into_cause())),
    }
}
