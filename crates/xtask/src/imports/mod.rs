//! `cargo xtask imports`: checks that no source files import each other in a circle.
//!
//! A file imports the file that defines a name that it uses, whatever re-exports lie between them.
//! Declaring a module or re-exporting a name is not a use. Method calls are not followed, since that
//! would take a type checker.

mod modules;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use self::modules::{Imports, imports_of_crate};
use crate::tools::Tools;

/// Reads every target of the workspace, and fails with the imports that lie on a cycle.
pub fn check(tools: &Tools) -> Result<()> {
    let (metadata, mut imports) = (tools.cargo_metadata()?, Imports::new());
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let targets = package["targets"].as_array().into_iter().flatten();
        for root in targets.filter_map(|target| target["src_path"].as_str()) {
            imports.extend(imports_of_crate(Path::new(root))?);
        }
    }
    let root = metadata["workspace_root"].as_str().unwrap_or_default();
    let cycles = describe_cycles(&imports, Path::new(root));
    ensure!(
        cycles.is_empty(),
        "these files import each other in a circle. Move what they share into a file of its own:\n{}",
        cycles.join("\n")
    );
    Ok(())
}

/// Returns a line for each import that lies on a cycle, with paths relative to `root`.
fn describe_cycles(imports: &Imports, root: &Path) -> Vec<String> {
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let describe = |((user, definer), names): (&(PathBuf, PathBuf), &BTreeSet<String>)| {
        let names = Vec::from_iter(names.iter().map(String::as_str)).join(", ");
        format!("  {} uses {names} from {}", relative(user), relative(definer))
    };
    let on_cycles = imports.iter().filter(|((user, definer), _)| reaches(imports, definer, user));
    on_cycles.map(describe).collect()
}

/// Whether a chain of imports leads from the file `start` to the file `goal`.
fn reaches(imports: &Imports, start: &Path, goal: &Path) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(file) = pending.pop() {
        if seen.insert(file) {
            let imported = imports.keys().filter(|(user, _)| user.as_os_str() == file);
            pending.extend(imported.map(|(_, definer)| definer.as_path()));
        }
    }
    seen.contains(goal)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles(files: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        describe_cycles(&imports_of_crate(&folder.path().join("lib.rs")).unwrap(), folder.path())
    }

    #[test]
    fn a_cycle_is_found_through_re_exports_globs_and_macros() {
        let found = cycles(&[
            ("lib.rs", "mod a; mod b; mod c; pub use a::A as Renamed; pub use c::*;"),
            ("a.rs", "choice! { pub enum A {} } fn f() { view! { {crate::b::b()} } }"),
            ("b.rs", "use crate::{Trait as _}; pub fn b() {}"),
            ("c.rs", "use super::*; pub trait Trait { fn f() -> Renamed; }"),
        ]);
        let expected =
            ["  a.rs uses b from b.rs", "  b.rs uses Trait from c.rs", "  c.rs uses A from a.rs"];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_parent_may_re_export_a_child_that_imports_it_but_not_use_it() {
        let with_parent = |parent| {
            let child = "use super::Error; pub fn child() {}";
            cycles(&[("lib.rs", "mod a;"), ("a.rs", parent), ("a/child.rs", child)]).len()
        };
        let parent = "mod child; pub use child::child; struct Error;";
        let (user, tester) = (
            format!("{parent} fn f() {{ child() }}"),
            format!(
                "{parent} fn f() {{ x.child() }} #[cfg(test)] mod tests {{ use super::child; }}"
            ),
        );
        assert_eq!([parent, &user, &tester].map(with_parent), [0, 2, 0]);
    }
}
