//! Lists the settings of a recipe for `mage list settings`. A setting is a field of `Recipe` or of one
//! of its sections, and its meaning is that field's doc comment, so the list cannot drift from the code.

use std::{collections::BTreeMap, fs, io};

/// The folders whose files define the recipe and the types of its fields.
const SOURCES: [&str; 2] = ["../crates/core/src", "../crates/learn/src/train/recipe"];

/// A struct, or an enum that `choice!` declares.
#[derive(Default)]
struct Type {
    doc: String,
    fields: Vec<Field>,
    choices: Vec<String>,
}

struct Field {
    name: String,
    /// The name of the type, without an `Option` around it.
    kind: String,
    doc: String,
}

/// The Rust expression of a slice of `(key, meaning, choices)`.
pub fn table() -> io::Result<String> {
    let mut types = BTreeMap::new();
    for folder in SOURCES {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                types.extend(public_types(&fs::read_to_string(path)?));
            }
        }
    }
    Ok(format!("&[\n{}]\n", rows("", &types["Recipe"], &types)))
}

fn rows(prefix: &str, section: &Type, types: &BTreeMap<String, Type>) -> String {
    let row = |field: &Field| {
        let (key, unknown) = (format!("{prefix}{}", field.name), Type::default());
        let kind = types.get(&field.kind).unwrap_or(&unknown);
        if !kind.fields.is_empty() {
            return rows(&format!("{key}."), kind, types);
        }
        let doc = if field.doc.is_empty() { &kind.doc } else { &field.doc };
        format!("({key:?}, {:?}, &{:?}),\n", without_links(doc), kind.choices)
    };
    section.fields.iter().map(row).collect()
}

/// Reads source by its lines, as rustfmt lays them out. A parser would not see inside `choice!`.
fn public_types(source: &str) -> Vec<(String, Type)> {
    let (mut types, mut doc, mut is_inside) = (Vec::<(String, Type)>::new(), Vec::new(), false);
    for line in source.lines().map(str::trim).filter(|line| !line.starts_with("#[")) {
        if let Some(text) = line.strip_prefix("///") {
            doc.push(text.trim());
            continue;
        }
        let doc = std::mem::take(&mut doc).join(" ");
        let (head, body) = line.split_once('{').unwrap_or(("", line));
        if let ["pub", "struct" | "enum", name, ..] = head.split(' ').collect::<Vec<_>>()[..] {
            types.push((name.to_owned(), Type { doc: doc.clone(), ..Type::default() }));
            is_inside = true;
        }
        let Some((_, current)) = types.last_mut().filter(|_| is_inside) else { continue };
        if let Some((name, kind)) = body.strip_prefix("pub ").and_then(|it| it.split_once(": ")) {
            let kind = kind.trim_start_matches("Option<").trim_end_matches([',', '>']).to_owned();
            current.fields.push(Field { name: name.to_owned(), kind, doc });
        }
        let names = body.split("= \"").skip(1).filter_map(|rest| rest.split('"').next());
        current.choices.extend(names.map(str::to_owned));
        is_inside = !body.ends_with('}');
    }
    types
}

/// Replaces each Markdown link, `[words](target)`, with its words.
fn without_links(doc: &str) -> String {
    let link = doc.split_once("](").and_then(|(before, after)| {
        let ((before, words), (_, after)) = (before.rsplit_once('[')?, after.split_once(')')?);
        Some(format!("{before}{words}{}", without_links(after)))
    });
    link.unwrap_or_else(|| doc.to_owned())
}
