//! Models by name, from Hugging Face. They are kept in the cache that `transformers` uses, laid out as
//! it lays them out, so each is downloaded once for both. `hf-hub` would bring an async runtime for this.

use std::{
    fs::File,
    io::{self, Seek},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use sha2::{Digest, Sha256};
use ureq::{Agent, Body, RequestBuilder, config::RedirectAuthHeaders, http::Response};

use crate::{
    files::{self, cannot},
    http::{self, setting},
    refuse,
};

/// Each goes on from where the one before was cut off.
const ATTEMPTS: usize = 3;

/// `owner/name`, unless `owner` is a folder here, which makes it a mistyped path.
pub fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|sign: char| sign.is_ascii_alphanumeric())
            && word.chars().all(|sign| sign.is_ascii_alphanumeric() || "-_.".contains(sign))
    };
    let is_free = |(owner, name)| is_word(owner) && is_word(name) && !Path::new(owner).exists();
    text.split_once('/').is_some_and(is_free)
}

fn cache() -> PathBuf {
    let home = || std::env::home_dir().unwrap_or_default().join(".cache");
    let shared = || setting("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("huggingface");
    let hub = || setting("HF_HOME").map_or_else(shared, PathBuf::from).join("hub");
    setting("HF_HUB_CACHE").map_or_else(hub, PathBuf::from)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"'))
}

fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.chars().all(|sign| sign.is_ascii_hexdigit())
}

/// One commit of a model: the cache's, or else the newest.
pub struct Repository {
    name: String,
    folder: PathBuf,
    commit: String,
    agent: Agent,
}

impl Repository {
    pub fn open(name: &str) -> Result<Self> {
        let wait = setting("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let wait = Some(Duration::from_secs(wait.unwrap_or(30)));
        let client = http::client().timeout_connect(wait).timeout_per_read(wait);
        let agent = client.redirect_auth_headers(RedirectAuthHeaders::SameHost).build().into();
        let folder = cache().join(format!("models--{}", name.replace('/', "--")));
        let main = folder.join("refs/main");
        let mut repository = Self { name: name.to_owned(), folder, commit: "main".into(), agent };
        let known = std::fs::read_to_string(&main).ok().filter(|commit| is_hash(commit, 40));
        repository.commit = match known {
            Some(commit) => commit,
            None => {
                let found = repository.look_up("config.json")?;
                let commit = found.as_ref().and_then(|found| header(found, "x-repo-commit"));
                let commit = commit.filter(|commit| is_hash(commit, 40));
                let commit = commit.ok_or_else(|| repository.unknown())?;
                files::write(&main, commit.as_bytes())?;
                commit.to_owned()
            }
        };
        Ok(repository)
    }

    /// Where its files are.
    pub fn snapshot(&self) -> PathBuf {
        self.folder.join("snapshots").join(&self.commit)
    }

    /// Puts a file in the snapshot, unless it is there or the model has none.
    pub fn fetch(&self, file: &str) -> Result<()> {
        let path = self.snapshot().join(file);
        let absence = self.folder.join(".no_exist").join(&self.commit).join(file);
        if path.exists() || absence.exists() {
            return Ok(());
        }
        let Some(found) = self.look_up(file)? else { return files::write(&absence, b"") };
        // A large file's tag is its SHA-256.
        let tag = header(&found, "x-linked-etag").or(header(&found, "etag"));
        let sha256 = tag.filter(|tag| is_hash(tag, 64));

        let draft = self.snapshot().join(format!("{file}.incomplete"));
        let failed = |error: io::Error| cannot("write", &draft, error);
        std::fs::create_dir_all(self.snapshot()).map_err(failed)?;
        let mut part =
            File::options().create(true).read(true).append(true).open(&draft).map_err(failed)?;
        // Another process may be at it, and then finishes first. Some file systems have no locks.
        if part.lock().is_ok() && path.exists() {
            return Ok(());
        }
        let mut outcome = self.download(file, &mut part);
        for _ in 1..ATTEMPTS {
            outcome = outcome.or_else(|_| self.download(file, &mut part));
        }
        if let Err(cause) = outcome {
            return Err(refuse(format!(
                "the download of {}/{file} was cut off after {} bytes ({cause}); check the \
                 connection and the disk's free space, and the same command goes on from there",
                self.name,
                part.metadata().map_or(0, |part| part.len())
            )));
        }
        let mut hasher = Sha256::new();
        part.rewind().and_then(|()| io::copy(&mut part, &mut hasher)).map_err(failed)?;
        if sha256.is_some_and(|tag| !tag.eq_ignore_ascii_case(&format!("{:x}", hasher.finalize())))
        {
            part.set_len(0).map_err(failed)?;
            return Err(refuse(format!(
                "{}/{file} came damaged, and has been dropped; run the same command again",
                self.name
            )));
        }
        part.sync_all().and_then(|()| std::fs::rename(&draft, &path)).map_err(failed)
    }

    fn url(&self, file: &str) -> String {
        let host = setting("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        format!("{}/{}/resolve/{}/{file}", host.trim_end_matches('/'), self.name, self.commit)
    }

    fn sign<B>(request: RequestBuilder<B>) -> RequestBuilder<B> {
        match setting("HF_TOKEN") {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn unknown(&self) -> anyhow::Error {
        refuse(format!(
            "there is no folder {0}, and Hugging Face gives no model {0}; check the name, and if the \
             model is gated or private, set HF_TOKEN",
            self.name
        ))
    }

    /// The hub's own headers for a file, which a redirect would hide; none if there is no such file.
    fn look_up(&self, file: &str) -> Result<Option<Response<Body>>> {
        let request = Self::sign(self.agent.head(self.url(file)));
        let unreachable = |cause: &dyn std::fmt::Display| {
            refuse(format!(
                "{} is no folder here, and Hugging Face cannot be reached ({cause}); check the \
                 connection, or download the model and pass its folder",
                self.name
            ))
        };
        let response = request.config().max_redirects(0).build().call();
        let response = response.map_err(|error| unreachable(&error))?;
        match response.status().as_u16() {
            200..=399 => Ok(Some(response)),
            404 => Ok(None),
            401 | 403 => Err(self.unknown()),
            status => Err(unreachable(&format!("status {status}"))),
        }
    }

    fn download(&self, file: &str, part: &mut File) -> Result<()> {
        let mut had = part.metadata()?.len();
        let mut request = Self::sign(self.agent.get(self.url(file)));
        if had > 0 {
            request = request.header("range", format!("bytes={had}-"));
        }
        let response = request.call()?;
        let status = response.status().as_u16();
        // The server sends all of it, or finds that we have too much.
        if matches!(status, 200 | 416) {
            part.set_len(0)?;
            had = 0;
        }
        anyhow::ensure!(matches!(status, 200 | 206), "status {status}");
        let length = had + response.body().content_length().unwrap_or(0);
        let template = "{bar:30} {bytes}/{total_bytes}, {eta} left  {wide_msg}";
        let bar = crate::progress_bar(0)
            .with_style(indicatif::ProgressStyle::with_template(template)?)
            .with_message(format!("{}/{file}", self.name));
        bar.set_length(length);
        bar.set_position(had);
        io::copy(&mut bar.wrap_read(response.into_body().into_reader()), part)?;
        Ok(())
    }
}
