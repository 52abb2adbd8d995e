//! `cargo xtask serve`. On a first start, trunk serves an unoptimised page that has only the small
//! workers. Its source is then replaced by `index.html`, and trunk goes on serving the first page until
//! it has built the whole one.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::Stdio,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::tools::{self, Tools, WASM};

/// The folder of the files that trunk builds a first start from.
const FOLDER: &str = ".serve";
/// The workers that contain burn, and so take longest to build.
const LATE_WORKERS: [&str; 2] = ["worker-webgpu", "worker-train"];
/// What stands in for each of them. It answers as a worker whose device has failed.
const PLACEHOLDER: &str = include_str!("../../../public/unbuilt-worker.js");
/// The folders whose changes trunk watches, as in `Trunk.toml`.
const WATCHED: [&str; 5] = [FOLDER, "src", "style", "public", "crates"];

pub fn run(flags: &[&str]) -> Result<()> {
    let installed = Tools::for_first_start()?;
    let built = installed.target_folder()?.join(WASM).join("web");
    if LATE_WORKERS.iter().all(|name| built.join(format!("{name}.wasm")).exists()) {
        return tools::run(Tools::for_page()?.command("trunk serve").args(flags));
    }
    eprintln!(
        "The first start takes a few minutes. The page can then be played while its training and \
         WebGPU workers are built, and it reloads when they are ready."
    );
    installed.add_light_bindgen()?;
    let folder = tools::root().join(FOLDER);
    fs::create_dir_all(&folder)?;
    for name in LATE_WORKERS {
        fs::write(folder.join(format!("{name}.js")), PLACEHOLDER)?;
    }
    let source = folder.join("index.html");
    fs::write(&source, first_page(&whole_page()?))?;

    let mut trunk = installed.command("trunk serve");
    trunk.arg(&source).args(WATCHED.iter().flat_map(|path| ["--watch", path])).args(flags);
    let mut trunk = trunk.stdout(Stdio::piped()).spawn().context("cannot run trunk")?;
    let mut source = Some(source);
    for line in BufReader::new(trunk.stdout.take().expect("it is piped")).lines() {
        let line = line?;
        println!("{line}");
        if let Some(source) = source.take_if(|_| line.contains("server listening")) {
            thread::spawn(move || {
                let Err(error) = switch_to_whole_page(&source);
                eprintln!("error: the rest of the page cannot be built: {error:#}");
            });
        }
    }
    ensure!(trunk.wait()?.success(), "`trunk serve` failed");
    Ok(())
}

/// Installs what the whole page needs, and from then on keeps `source` equal to it.
fn switch_to_whole_page(source: &Path) -> Result<std::convert::Infallible> {
    eprintln!("The page can be played now. The rest of it is being built.");
    Tools::for_page()?;
    loop {
        let page = whole_page()?;
        if fs::read_to_string(source)? != page {
            fs::write(source, page)?;
        }
        thread::sleep(Duration::from_secs(1));
    }
}

/// `index.html`, with its paths leading out of [`FOLDER`].
fn whole_page() -> Result<String> {
    let page = fs::read_to_string(tools::root().join("index.html")).context("index.html")?;
    Ok(page.replace("href=\"", "href=\"../"))
}

/// The page in the profile `first`, with placeholders for the late workers.
fn first_page(page: &str) -> String {
    let change = |tag: &str| match LATE_WORKERS.iter().find(|name| tag.contains(**name)) {
        Some(name) => format!("\n<link data-trunk rel=\"copy-file\" href=\"{name}.js\" />"),
        None => tag.replace("data-cargo-profile-release=\"small\"", "data-cargo-profile=\"first\""),
    };
    page.split_inclusive('>').map(change).collect()
}

#[test]
fn the_first_page_builds_all_but_the_late_workers_in_the_quick_profile() {
    let page = first_page(&whole_page().unwrap());
    let counts =
        ["rel=\"rust\"", "data-cargo-profile=\"first\""].map(|it| page.matches(it).count());
    assert_eq!(counts, [3, 3]);
    for link in page.split("href=\"").skip(1) {
        let path = link.split('"').next().unwrap();
        let is_placeholder = LATE_WORKERS.contains(&path.trim_end_matches(".js"));
        assert!(is_placeholder || tools::root().join(&path["../".len()..]).exists(), "{path}");
    }
}
