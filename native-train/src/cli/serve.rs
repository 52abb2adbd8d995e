//! `mage serve`: a static file server for the page, which only this machine can reach.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use crate::internal::bad_input;
use anyhow::Result;

/// The content security policy. Sent as a header it applies to the workers too, which the copy in the
/// page's `<meta>` does not.
const POLICY: &str = include_str!("../../../public/policy.txt");
/// The most bytes in a request's line and headers. The limit is generous, because the browser also sends
/// the cookies of every other program that serves from this host.
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
const READ_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the built page, as `cargo xtask dist` writes it [default: the folder `site` beside this program]
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    /// The port to listen on; 0 takes any free port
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
        return Err(bad_input(format!(
            "{} holds no site. A release archive has one beside `mage`; in a checkout, run `cargo \
             xtask dist` and pass --site dist",
            site.display()
        )));
    }
    let server = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).map_err(|error| {
        bad_input(format!("cannot listen on port {}: {error}; choose another --port", args.port))
    })?;
    let url = format!("http://{}/", server.local_addr()?);
    writeln!(std::io::stdout(), "MAGE Playground is at {url} (Ctrl-C stops it)")?;
    if !args.no_open {
        open(&url);
    }
    std::thread::scope(|scope| {
        // Each connection has its own thread, since a browser leaves some idle, and those would fill a
        // pool. Errors are ignored, since a browser may hang up at any time.
        for stream in server.incoming().flatten() {
            scope.spawn(|| drop(answer(&site, stream)));
        }
    });
    Ok(())
}

/// Opens the URL with the program in `BROWSER`, or else, if run in a terminal, with the system's browser.
/// A failure is ignored, since the address has been printed.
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

/// The file that a URL names. The site's file names are all plain, so a name with any other character,
/// or with a leading dot, is not found. That keeps requests inside the site.
fn find_file(site: &Path, url: &str) -> Option<PathBuf> {
    let is_plain = |name: &str| {
        !name.starts_with('.')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let mut path = site.to_owned();
    for name in url.split('?').next()?.split('/').filter(|name| !name.is_empty()) {
        path.push(is_plain(name).then_some(name)?);
    }
    Some(if path == site { path.join("index.html") } else { path }).filter(|path| path.is_file())
}

/// Reads a request's method and URL, or gives `None` if the bytes are not an HTTP request.
fn request(stream: &mut TcpStream) -> io::Result<Option<[String; 2]>> {
    let (mut head, mut length) = (vec![0; MAX_HEAD_BYTES], 0);
    while let more @ 1.. = stream.read(&mut head[length..])? {
        length += more;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&head[..length]) {
            Ok(httparse::Status::Partial) => continue,
            Ok(_) => {
                return Ok(Some([request.method, request.path].map(|it| it.unwrap_or("").into())));
            }
            Err(_) => break,
        }
    }
    Ok(None)
}

fn content_type(path: &Path) -> &'static str {
    match path.extension().and_then(|it| it.to_str()).unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css",
        "js" => "text/javascript",
        "json" => "application/json",
        "svg" => "image/svg+xml",
        "wasm" => "application/wasm",
        _ => "application/octet-stream",
    }
}

fn head(status: &str, kind: &str, length: u64) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\
         Content-Security-Policy: {}\r\nX-Content-Type-Options: nosniff\r\n\
         Allow: GET, HEAD\r\nCache-Control: no-cache\r\nConnection: close\r\n\r\n",
        POLICY.trim()
    )
}

fn send_error(mut stream: TcpStream, status: &str) -> io::Result<()> {
    stream.write_all((head(status, "text/plain", status.len() as u64) + status).as_bytes())
}

/// Answers one request, and closes the connection.
fn answer(site: &Path, mut stream: TcpStream) -> io::Result<()> {
    stream.set_read_timeout(Some(READ_TIMEOUT))?;
    let Some([method, url]) = request(&mut stream)? else {
        return send_error(stream, "400 Bad Request");
    };
    if !matches!(&*method, "GET" | "HEAD") {
        return send_error(stream, "405 Method Not Allowed");
    }
    let Some((mut file, path)) =
        find_file(site, &url).and_then(|it| Some((File::open(&it).ok()?, it)))
    else {
        return send_error(stream, "404 Not Found");
    };
    stream.write_all(head("200 OK", content_type(&path), file.metadata()?.len()).as_bytes())?;
    if method == "GET" {
        io::copy(&mut file, &mut stream)?;
    }
    Ok(())
}
