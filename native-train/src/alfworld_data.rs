//! Reads ALFWorld's games from the folder that `ALFWORLD_DATA` names.

use std::{
    collections::BTreeMap,
    env, fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::Result;
use mage_core::{Game, InputError};
use mage_games::alfworld::{Alfworld, Problem, ReadFolder, read_game};

use crate::{
    error::{bad_input, cannot},
    files,
};

const VARIABLE: &str = "ALFWORLD_DATA";
const RELEASE: &str = "json_2.1.1";
const GAME_FILE: &str = "game.tw-pddl";

/// The game `alfworld`. It has only its sample room if the variable is not set.
pub fn game() -> Result<&'static dyn Game> {
    static OPENED: Mutex<BTreeMap<Option<PathBuf>, &Alfworld>> = Mutex::new(BTreeMap::new());
    let root = env::var_os(VARIABLE).filter(|it| !it.is_empty()).map(PathBuf::from);
    if let Some(root) = root.as_ref().filter(|root| !root.join(RELEASE).is_dir()) {
        return Err(bad_input(format!(
            "{} has no folder {RELEASE}; set {VARIABLE} to the folder that alfworld-download fills",
            root.display()
        )));
    }
    let mut opened = OPENED.lock().expect("making the game does not panic");
    // After a fault the data is read anew, since it may have been mended.
    if opened.get(&root).is_none_or(|game| game.fault().is_some()) {
        let read = root.clone().map(|root| -> ReadFolder {
            Box::new(move |folders| {
                read_folders(&root.join(RELEASE), folders)
                    .map_err(|it| InputError(format!("{it:#}")))
            })
        });
        opened.insert(root.clone(), Box::leak(Box::new(Alfworld::new(read))));
    }
    Ok(opened[&root])
}

/// The folders inside a folder, in order. A folder that does not exist has none.
fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let list =
        || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths =
        if folder.exists() { list().map_err(|it| cannot("read", folder, it))? } else { vec![] };
    paths.retain(|path| path.is_dir());
    paths.sort();
    Ok(paths)
}

/// Reads the games that ALFWorld's own loader would keep.
fn read_folders(release: &Path, folders: &[&str]) -> Result<Vec<Problem>> {
    let mut games = Vec::new();
    for folder in folders {
        for task in subfolders(&release.join(folder))? {
            let name = task.file_name().unwrap_or_default().to_string_lossy();
            if name.contains("movable") || name.contains("Sliced") {
                continue;
            }
            let paths = subfolders(&task)?.into_iter().map(|trial| trial.join(GAME_FILE));
            for path in paths.filter(|path| path.exists()) {
                games.extend(read_game(&path.display().to_string(), &files::read_tasks(&path)?)?);
            }
        }
    }
    if games.is_empty() {
        return Err(bad_input(format!(
            "{} has no games in {}; run alfworld-download, or set {VARIABLE} to another folder",
            release.display(),
            folders.join(" or ")
        )));
    }
    Ok(games)
}
