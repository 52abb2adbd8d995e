//! Reading what people write, and writing so that nothing is ever half written.

use std::{
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mage_core::Opponent;
use mage_games::MAX_FILE_BYTES;
use tempfile::NamedTempFile;

use crate::refuse;

pub fn cannot(verb: &str, path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    refuse(format!("cannot {verb} {}: {cause}", path.display()))
}

/// UTF-8, or the UTF-16 that Windows tools write, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = |file: File| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
    File::open(path).and_then(read).map_err(|error| cannot("read", path, error))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(cannot(
            "read",
            path,
            format!("it is over the limit of {MAX_FILE_BYTES} bytes"),
        ));
    }
    let text = Some(mage_core::decode_text(&bytes)).filter(|text| {
        !text.contains(char::REPLACEMENT_CHARACTER) || str::from_utf8(&bytes).is_ok()
    });
    text.ok_or_else(|| cannot("read", path, "it is not UTF-8 or UTF-16 text"))
}

/// No name of a preset or an opponent has a dot or a slash.
pub fn is_path(argument: &str) -> bool {
    argument.contains(['.', '/', '\\'])
}

pub fn opponent(argument: &str) -> Result<Opponent> {
    let name = argument.to_owned();
    Ok(match is_path(argument) {
        true => Opponent::File { text: read_text(argument.as_ref())?, name },
        false => Opponent::Named(name),
    })
}

/// How the name of an unfinished [`Draft`] begins.
const DRAFT: &str = ".mage-draft-";

/// Removes those that a killed process left in `folder`. No other process may be writing there.
pub fn remove_drafts(folder: &Path) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT)) {
        // One that stays does no harm.
        let _ = std::fs::remove_file(entry.path());
    }
}

/// A file that takes its place whole, or not at all.
pub struct Draft<'a> {
    file: NamedTempFile,
    path: &'a Path,
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(cannot("write", path, "it is not a plain file"));
        }
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
        std::fs::create_dir_all(folder).map_err(|error| cannot("create", folder, error))?;
        // Opened by hand, so that it gets the usual permissions and not a temporary file's.
        let file =
            tempfile::Builder::new().prefix(DRAFT).make_in(folder, |path| File::create_new(path));
        Ok(Self { file: file.map_err(|error| cannot("write", path, error))?, path })
    }

    fn failed(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file().write_all(bytes).with_context(|| self.failed())
    }

    /// Some disks only now say that they are full.
    fn sync(&self) -> Result<()> {
        self.file.as_file().sync_all().with_context(|| self.failed())
    }

    pub fn finish(self) -> Result<()> {
        let failed = self.sync().map(|()| self.failed())?;
        self.file.persist(self.path).map(drop).context(failed)
    }
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_together(&[(path.to_owned(), bytes)])
}

/// None takes its place until all are on the disk, so a disk that fills leaves the old ones together.
pub fn write_together(files: &[(PathBuf, &[u8])]) -> Result<()> {
    let mut drafts = Vec::new();
    for (path, bytes) in files {
        let mut draft = Draft::new(path)?;
        draft.append(bytes).and_then(|()| draft.sync())?;
        drafts.push(draft);
    }
    drafts.into_iter().try_for_each(Draft::finish)
}
