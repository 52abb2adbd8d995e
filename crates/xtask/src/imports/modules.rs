//! Reads a crate's modules, and resolves each name that they use to the file that defines it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemMod, UseTree, Visibility};

/// For a pair of files, the names that the first uses and the second defines.
pub type Imports = BTreeMap<(PathBuf, PathBuf), BTreeSet<String>>;

/// The segments of a Rust path, such as `crate::tools::run`.
type Segments = Vec<String>;

/// Re-exports are followed this far, because glob imports can lead back to where they started.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
struct Module {
    file: PathBuf,
    /// Modules refer to each other by their index in [`Crate`]. The root is its own parent.
    parent: usize,
    children: BTreeMap<String, usize>,
    defined: BTreeSet<String>,
    /// The names that `use` declarations bring into scope. A glob import has the name `*`.
    imported: Vec<(String, Segments)>,
    /// Every path that the module's code mentions.
    used: BTreeSet<Segments>,
}

struct Crate(Vec<Module>);

/// Returns the imports among the files of the crate whose root is the file `root`.
pub fn imports_of_crate(root: &Path) -> Result<Imports> {
    let (mut modules, mut imports) = (Crate(Vec::new()), Imports::new());
    modules.add(root, &root.with_file_name(""), 0, parse(root)?)?;
    for (index, module) in modules.0.iter().enumerate() {
        let items = module.used.iter().filter_map(|path| modules.item(index, path, MAX_DEPTH));
        for (definer, name) in items.filter(|(definer, _)| definer.file != module.file) {
            let files = (module.file.clone(), definer.file.clone());
            imports.entry(files).or_default().insert(name.clone());
        }
    }
    Ok(imports)
}

fn parse(file: &Path) -> Result<Vec<Item>> {
    let read = || anyhow::Ok(syn::parse_file(&std::fs::read_to_string(file)?)?.items);
    read().with_context(|| format!("cannot read {}", file.display()))
}

impl Crate {
    /// Adds a module and its descendants, whose files are in `folder`. Returns the module's index.
    fn add(
        &mut self,
        file: &Path,
        folder: &Path,
        parent: usize,
        items: Vec<Item>,
    ) -> Result<usize> {
        let index = self.0.len();
        self.0.push(Module { file: file.to_owned(), parent, ..Module::default() });
        for item in items {
            match item {
                Item::Mod(child) if is_skipped(&child) => {}
                Item::Mod(child) => {
                    let name = child.ident.to_string();
                    let folder = folder.join(&name);
                    let child = match child.content {
                        Some((_, items)) => self.add(file, &folder, index, items)?,
                        None => {
                            let flat = Some(folder.with_extension("rs")).filter(|it| it.is_file());
                            let file = flat.unwrap_or(folder.join("mod.rs"));
                            self.add(&file, &folder, index, parse(&file)?)?
                        }
                    };
                    self.0[index].children.insert(name, child);
                }
                Item::Use(declaration) => {
                    let (module, imported) = (&mut self.0[index], flatten(&declaration.tree, &[]));
                    // A private import counts as a use, since the code need not name a trait.
                    if matches!(declaration.vis, Visibility::Inherited) {
                        module.used.extend(imported.iter().map(|(_, path)| path.clone()));
                    }
                    module.imported.extend(imported);
                }
                item => {
                    self.0[index].defined.extend(defined_names(&item));
                    collect_paths(item.to_token_stream(), &mut self.0[index].used);
                }
            }
        }
        Ok(index)
    }

    /// The module that `name` stands for in the module `from`.
    fn module(&self, from: usize, name: &str, depth: usize) -> Option<usize> {
        let module = &self.0[from];
        match name {
            "crate" => Some(0),
            "self" => Some(from),
            "super" => Some(module.parent),
            _ => module.children.get(name).copied().or_else(|| {
                let (_, path) = module.imported.iter().find(|(alias, _)| alias == name)?;
                let depth = depth.checked_sub(1)?;
                path.iter().try_fold(from, |at, segment| self.module(at, segment, depth))
            }),
        }
    }

    /// The item that `path` leads to from the module `from`: its module, and its name there.
    fn item(&self, from: usize, path: &[String], depth: usize) -> Option<(&Module, &String)> {
        let (module, (name, rest)) = (&self.0[from], path.split_first()?);
        if let Some(next) = self.module(from, name, depth).filter(|_| !rest.is_empty()) {
            return self.item(next, rest, depth);
        }
        if let Some(name) = module.defined.get(name) {
            return Some((module, name));
        }
        let depth = depth.checked_sub(1)?;
        let imported = |wanted| module.imported.iter().filter(move |(alias, _)| alias == wanted);
        let named = imported(name.as_str()).map(|(_, path)| path.clone());
        let globbed = imported("*").map(|(_, path)| [path, std::slice::from_ref(name)].concat());
        let mut candidates: Vec<Segments> = named.collect();
        if candidates.is_empty() {
            candidates.extend(globbed);
        }
        candidates.iter().find_map(|path| self.item(from, path, depth))
    }
}

/// Inline tests may use anything, and a module with a `#[path]` is borrowed from another crate.
fn is_skipped(module: &ItemMod) -> bool {
    let has_path = module.attrs.iter().any(|attribute| attribute.path().is_ident("path"));
    has_path || (module.ident == "tests" && module.content.is_some())
}

/// Lists the names that a `use` declaration brings into scope, each with its path.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Segments)> {
    let with = |last: &syn::Ident| match last.to_string() {
        last if last == "self" && !prefix.is_empty() => prefix.to_vec(),
        last => [prefix, &[last]].concat(),
    };
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|it| flatten(it, prefix)).collect(),
        UseTree::Glob(_) => vec![("*".into(), prefix.to_vec())],
        UseTree::Rename(item) => vec![(item.rename.to_string(), with(&item.ident))],
        UseTree::Name(item) => {
            let path = with(&item.ident);
            vec![(path[path.len() - 1].clone(), path)]
        }
    }
}

/// An item's name is the word after its keyword. Reading tokens also finds the names that a macro such
/// as `choice!` or `thread_local!` defines.
fn defined_names(item: &Item) -> Vec<String> {
    const KEYWORDS: [&str; 8] =
        ["const", "enum", "fn", "static", "struct", "trait", "type", "union"];
    let tokens = match item {
        Item::Impl(_) => return Vec::new(),
        Item::Macro(call) => call.mac.tokens.clone(),
        _ => item.to_token_stream(),
    };
    let word =
        |token| if let TokenTree::Ident(word) = token { word.to_string() } else { String::new() };
    let words: Vec<String> = tokens.into_iter().map(word).collect();
    let declarations = words.windows(2).filter(|pair| KEYWORDS.contains(&pair[0].as_str()));
    declarations.map(|pair| pair[1].clone()).collect()
}

/// Collects paths from tokens rather than from the syntax tree, to see into macro calls.
fn collect_paths(tokens: TokenStream, paths: &mut BTreeSet<Segments>) {
    let (mut path, mut punctuation) = (Segments::new(), String::new());
    for token in tokens {
        match token {
            TokenTree::Punct(sign) => {
                punctuation.push(sign.as_char());
                continue;
            }
            TokenTree::Ident(name) if punctuation == "::" => path.push(name.to_string()),
            // This is a field or a method.
            TokenTree::Ident(_) if punctuation.ends_with('.') && !punctuation.ends_with("..") => {}
            TokenTree::Ident(name) => {
                paths.insert(std::mem::replace(&mut path, vec![name.to_string()]));
            }
            TokenTree::Group(group) => collect_paths(group.stream(), paths),
            TokenTree::Literal(_) => {}
        }
        punctuation.clear();
    }
    paths.insert(path);
}
