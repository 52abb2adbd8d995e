//! `mage serve`: the page, from a folder, to this machine alone.

use std::{
    fs::File,
    io::{IsTerminal, Write},
    net::Ipv4Addr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Result;
use tiny_http::{Header, Method, Request, Response, ResponseBox, Server};

use crate::refuse;

/// As a header it binds the workers too, which the page's own copy cannot.
const POLICY: &str = include_str!("../../public/policy.txt");

#[derive(clap::Args)]
pub struct Args {
    /// What `cargo xtask dist` wrote [default: the folder `site` beside this program]
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    /// 0 takes any that is free
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

pub fn run(args: Args) -> Result<()> {
    let site = match args.site {
        Some(site) => site,
        None => std::env::current_exe()?.canonicalize()?.with_file_name("site"),
    };
    if !site.join("index.html").is_file() {
        return Err(refuse(format!(
            "{} holds no site. A release archive has one beside `mage`; in a checkout, run `cargo \
             xtask dist` and pass --site dist",
            site.display()
        )));
    }
    let server = Server::http((Ipv4Addr::LOCALHOST, args.port)).map_err(|error| {
        refuse(format!("cannot listen on port {}: {error}; choose another --port", args.port))
    })?;
    let url = format!("http://{}/", server.server_addr());
    writeln!(std::io::stdout(), "MAGE Playground is at {url} (Ctrl-C stops it)")?;
    if !args.no_open {
        open(&url);
    }
    std::thread::scope(|scope| {
        for request in server.incoming_requests() {
            let response = answer(&site, &request);
            // A browser may hang up at any time.
            scope.spawn(|| drop(request.respond(response)));
        }
    });
    Ok(())
}

/// With `BROWSER`; or else, in a terminal, as the system does. If that fails, the address is still shown.
fn open(url: &str) {
    let system = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let chosen = std::env::var_os("BROWSER").filter(|it| !it.is_empty());
    if let Some(program) = chosen.or(std::io::stdout().is_terminal().then(|| system.into())) {
        let mut command = Command::new(program);
        command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        std::thread::spawn(move || command.status());
    }
}

/// The site's names are all plain, so any other is simply not found.
fn file_of(site: &Path, url: &str) -> Option<PathBuf> {
    let is_plain = |name: &str| {
        !name.starts_with('.')
            && name.chars().all(|sign| sign.is_ascii_alphanumeric() || "-_.".contains(sign))
    };
    let mut path = site.to_owned();
    for name in url.split('?').next()?.split('/').filter(|name| !name.is_empty()) {
        path.push(is_plain(name).then_some(name)?);
    }
    Some(if path == site { path.join("index.html") } else { path }).filter(|path| path.is_file())
}

fn answer(site: &Path, request: &Request) -> ResponseBox {
    if !matches!(request.method(), Method::Get | Method::Head) {
        return Response::empty(405).boxed();
    }
    let Some((file, path)) =
        file_of(site, request.url()).and_then(|it| Some((File::open(&it).ok()?, it)))
    else {
        return Response::from_string("There is no such file.").with_status_code(404).boxed();
    };
    let kind = match path.extension().and_then(|it| it.to_str()).unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css",
        "js" => "text/javascript",
        "json" => "application/json",
        "svg" => "image/svg+xml",
        "wasm" => "application/wasm",
        _ => "application/octet-stream",
    };
    let headers = [
        ("Content-Type", kind),
        ("Content-Security-Policy", POLICY.trim()),
        ("X-Content-Type-Options", "nosniff"),
        ("Cache-Control", "no-cache"),
    ];
    let header = |(name, value)| Header::from_bytes(name, value).expect("it is ASCII");
    headers.map(header).into_iter().fold(Response::from_file(file), Response::with_header).boxed()
}
