//! Downloads models from Hugging Face. They are kept in the cache that `transformers` uses, in the same
//! layout, so that a model is downloaded once for both. The `hf-hub` crate would bring an async runtime.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use sha2::{Digest, Sha256};
use ureq::{Agent, Body, RequestBuilder, config::RedirectAuthHeaders, http::Response};

use crate::{
    error::{bad_input, cannot},
    event::{Event, Monitor},
    files,
    http::{self, env_var},
};

/// Attempts to download a file. Each resumes where the one before was cut off.
const ATTEMPTS: usize = 3;
const CHUNK_BYTES: usize = 64 << 10;

/// Whether `text` has the form `owner/name` of a model on Hugging Face. If a folder `owner` exists here,
/// `text` is taken for a path instead, even a mistyped one.
pub fn is_hub_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_free = |(owner, name)| is_word(owner) && is_word(name) && !Path::new(owner).exists();
    text.split_once('/').is_some_and(is_free)
}

fn cache() -> PathBuf {
    let home = || std::env::home_dir().unwrap_or_default().join(".cache");
    let shared = || env_var("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("huggingface");
    let hub = || env_var("HF_HOME").map_or_else(shared, PathBuf::from).join("hub");
    env_var("HF_HUB_CACHE").map_or_else(hub, PathBuf::from)
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"'))
}

fn is_hash(text: &str, digits: usize) -> bool {
    text.len() == digits && text.chars().all(|c| c.is_ascii_hexdigit())
}

/// One commit of a model's repository: the commit that is cached, or else the newest.
pub struct Repository {
    name: String,
    folder: PathBuf,
    commit: String,
    agent: Agent,
}

impl Repository {
    pub fn open(name: &str) -> Result<Self> {
        let wait = env_var("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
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

    /// The folder in the cache that holds this commit's files.
    pub fn snapshot(&self) -> PathBuf {
        self.folder.join("snapshots").join(&self.commit)
    }

    /// Downloads a file into the snapshot, unless it is there already or the model has no such file.
    pub fn fetch(&self, file: &str, monitor: &Monitor) -> Result<()> {
        let path = self.snapshot().join(file);
        let missing_marker = self.folder.join(".no_exist").join(&self.commit).join(file);
        if path.exists() || missing_marker.exists() {
            return Ok(());
        }
        let Some(found) = self.look_up(file)? else { return files::write(&missing_marker, b"") };
        // The ETag of a large file is its SHA-256.
        let tag = header(&found, "x-linked-etag").or(header(&found, "etag"));
        let sha256 = tag.filter(|tag| is_hash(tag, 64));

        let part_path = self.snapshot().join(format!("{file}.incomplete"));
        let failed = |error: io::Error| cannot("write", &part_path, error);
        std::fs::create_dir_all(self.snapshot()).map_err(failed)?;
        let mut part = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(&part_path)
            .map_err(failed)?;
        // If another process is downloading the file, the lock waits for it. Some file systems have no locks.
        if part.lock().is_ok() && path.exists() {
            return Ok(());
        }
        let mut outcome = self.download(file, &mut part, monitor);
        for _ in 1..ATTEMPTS {
            outcome = outcome.or_else(|_| self.download(file, &mut part, monitor));
        }
        if let Err(cause) = outcome {
            monitor.check()?;
            return Err(bad_input(format!(
                "the download of {}/{file} was cut off after {} bytes ({cause}); check the \
                 connection and the disk's free space. The same command resumes the download",
                self.name,
                part.metadata().map_or(0, |part| part.len())
            )));
        }
        let mut hasher = Sha256::new();
        part.rewind().and_then(|()| io::copy(&mut part, &mut hasher)).map_err(failed)?;
        if sha256.is_some_and(|tag| !tag.eq_ignore_ascii_case(&format!("{:x}", hasher.finalize())))
        {
            part.set_len(0).map_err(failed)?;
            return Err(bad_input(format!(
                "{}/{file} arrived damaged, and has been deleted; run the same command again",
                self.name
            )));
        }
        part.sync_all().and_then(|()| std::fs::rename(&part_path, &path)).map_err(failed)
    }

    fn url(&self, file: &str) -> String {
        let host = env_var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        format!("{}/{}/resolve/{}/{file}", host.trim_end_matches('/'), self.name, self.commit)
    }

    fn authorize<B>(request: RequestBuilder<B>) -> RequestBuilder<B> {
        match env_var("HF_TOKEN") {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn unknown(&self) -> anyhow::Error {
        bad_input(format!(
            "there is no folder {0}, and Hugging Face has no model {0}; check the name, and if the \
             model is gated or private, set HF_TOKEN",
            self.name
        ))
    }

    /// Asks for a file's headers, or gives `None` if there is no such file. Redirects are not followed,
    /// since the commit and the hash are in the first response.
    fn look_up(&self, file: &str) -> Result<Option<Response<Body>>> {
        let request = Self::authorize(self.agent.head(self.url(file)));
        let unreachable = |cause: &dyn std::fmt::Display| {
            bad_input(format!(
                "there is no folder {}, and Hugging Face cannot be reached ({cause}); check the \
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

    /// Appends the rest of `file` to `part`, which holds its beginning.
    fn download(&self, file: &str, part: &mut File, monitor: &Monitor) -> Result<()> {
        monitor.check()?;
        let mut done = part.metadata()?.len();
        let mut request = Self::authorize(self.agent.get(self.url(file)));
        if done > 0 {
            request = request.header("range", format!("bytes={done}-"));
        }
        let response = request.call()?;
        let status = response.status().as_u16();
        // With 200 the server sends the whole file, and with 416 it says that `part` is too long.
        if matches!(status, 200 | 416) {
            part.set_len(0)?;
            done = 0;
        }
        anyhow::ensure!(matches!(status, 200 | 206), "status {status}");
        let total = response.body().content_length().map(|rest| done + rest);
        let file = &format!("{}/{file}", self.name);
        let (mut body, mut chunk) = (response.into_body().into_reader(), vec![0; CHUNK_BYTES]);
        loop {
            let length = match body.read(&mut chunk) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                length => length?,
            };
            monitor.emit(Event::Download { file, done, total });
            monitor.check()?;
            part.write_all(&chunk[..length])?;
            done += length as u64;
        }
        monitor.emit(Event::Download { file, done, total: Some(done) });
        Ok(())
    }
}
