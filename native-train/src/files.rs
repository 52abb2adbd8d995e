//! Reads the text files that users write, and writes files so that none is ever left half written.

use std::{
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mage_core::{Opponent, decode_text};
use mage_games::{MAX_FILE_BYTES, sokoban::MAX_COLLECTION_BYTES};
use tempfile::NamedTempFile;

use crate::error::cannot;

fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = |file: File| file.take(limit as u64 + 1).read_to_end(&mut bytes);
    File::open(path).and_then(read).map_err(|error| cannot("read", path, error))?;
    if bytes.len() > limit {
        return Err(cannot("read", path, format!("it is over the limit of {limit} bytes")));
    }
    Ok(bytes)
}

/// Reads a file of tasks. Its encoding is not checked, since many collections of levels have their
/// titles in an old one. The game reports a wrong character within a level.
pub fn read_tasks(path: &Path) -> Result<String> {
    Ok(decode_text(&read_bytes(path, MAX_COLLECTION_BYTES)?))
}

/// Reads a small file of UTF-8, or of the UTF-16 that Windows tools write.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_up_to(path, MAX_FILE_BYTES)
}

/// As [`read_text`], for a file of at most `limit` bytes.
pub fn read_text_up_to(path: &Path, limit: usize) -> Result<String> {
    let bytes = read_bytes(path, limit)?;
    let text = decode_text(&bytes);
    // Decoding puts U+FFFD in place of invalid bytes, but valid UTF-8 may hold that character too.
    if text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err() {
        return Err(cannot("read", path, "it is not UTF-8 or UTF-16 text"));
    }
    Ok(text)
}

/// Whether an argument is a path, and not a name. No preset or opponent has a dot or a slash in its name.
pub fn is_path(argument: &str) -> bool {
    argument.contains(['.', '/', '\\'])
}

/// The opponent that an argument names. If the argument is a path, the file is read: an opponent's
/// if it is TOML, and otherwise a file of tasks.
pub fn opponent(argument: &str) -> Result<Opponent> {
    let (name, path) = (argument.to_owned(), Path::new(argument));
    let is_toml = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
    Ok(match is_path(argument) {
        true if is_toml => Opponent::File { text: read_text(path)?, name },
        true => Opponent::File { text: read_tasks(path)?, name },
        false => Opponent::Named(name),
    })
}

/// How the name of an unfinished [`AtomicFile`] begins.
const TEMPORARY_PREFIX: &str = ".mage-draft-";

/// Removes the unfinished files that a killed process left in `folder`. No other process may be
/// writing there.
pub fn remove_unfinished(folder: &Path) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX))
    {
        // A file that cannot be removed does no harm.
        let _ = std::fs::remove_file(entry.path());
    }
}

/// A file that is written under a temporary name, and gets its real name only once it is complete.
pub struct AtomicFile<'a> {
    file: NamedTempFile,
    path: &'a Path,
}

impl<'a> AtomicFile<'a> {
    pub fn new(path: &'a Path) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(cannot("write", path, "it is not a plain file"));
        }
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
        std::fs::create_dir_all(folder).map_err(|error| cannot("create", folder, error))?;
        // `File::create_new` gives the file the usual permissions, and not a temporary file's.
        let file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(folder, |path| File::create_new(path));
        Ok(Self { file: file.map_err(|error| cannot("write", path, error))?, path })
    }

    fn error_context(&self) -> String {
        format!("cannot write {}", self.path.display())
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.as_file().write_all(bytes).with_context(|| self.error_context())
    }

    /// Flushes the file to the disk. Some file systems report a full disk only at this point.
    fn sync(&self) -> Result<()> {
        self.file.as_file().sync_all().with_context(|| self.error_context())
    }

    /// Moves the file to its path, replacing any file that is there.
    pub fn finish(self) -> Result<()> {
        let failed = self.sync().map(|()| self.error_context())?;
        self.file.persist(self.path).map(drop).context(failed)
    }
}

/// Writes a file atomically, and creates its folder if need be.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_together(&[(path.to_owned(), bytes)])
}

/// Writes several files. No file is replaced until all the new ones are on the disk, so a full disk
/// never leaves a mix of old and new files.
pub fn write_together(files: &[(PathBuf, &[u8])]) -> Result<()> {
    let mut pending = Vec::new();
    for (path, bytes) in files {
        let mut file = AtomicFile::new(path)?;
        file.append(bytes).and_then(|()| file.sync())?;
        pending.push(file);
    }
    pending.into_iter().try_for_each(AtomicFile::finish)
}
