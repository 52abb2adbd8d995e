//! Answers an HTTP request with a file of the site.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

/// The content security policy. Sent as a header it applies to the workers too, which the copy in the
/// page's `<meta>` does not.
const POLICY: &str = include_str!("../../../../public/policy.txt");
/// The most bytes in a request's line and headers. The limit is generous, because the browser also sends
/// the cookies of every other program that serves from this host.
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 100;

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

/// Reads a request's method and URL. There is no URL if the bytes are not a whole HTTP request.
fn request(stream: &mut impl Read) -> io::Result<(String, Option<String>)> {
    let (mut head, mut length) = (vec![0; MAX_HEAD_BYTES], 0);
    loop {
        let more = stream.read(&mut head[length..])?;
        length += more;
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        let url = match request.parse(&head[..length]) {
            Ok(httparse::Status::Complete(_)) => request.path,
            Ok(httparse::Status::Partial) if more > 0 => continue,
            _ => None,
        };
        return Ok((request.method.unwrap_or_default().into(), url.map(String::from)));
    }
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

/// Opens the file that a request asks for, and gives its content type. The error is an HTTP status.
fn open(
    site: &Path,
    method: &str,
    url: Option<&str>,
) -> Result<(File, &'static str), &'static str> {
    let url = url.ok_or("400 Bad Request")?;
    if !matches!(method, "GET" | "HEAD") {
        return Err("405 Method Not Allowed");
    }
    let path = find_file(site, url).ok_or("404 Not Found")?;
    let file = File::open(&path).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied => "404 Not Found",
        // The file is there, but the system lacks the descriptors or the memory to open it.
        _ => "503 Service Unavailable",
    })?;
    Ok((file, content_type(&path)))
}

/// Answers one request. The answer to HEAD is that to GET, without its body.
pub fn answer(site: &Path, mut stream: impl Read + Write) -> io::Result<()> {
    let (method, url) = request(&mut stream)?;
    let (head, mut body): (_, Box<dyn Read>) = match open(site, &method, url.as_deref()) {
        Ok((file, kind)) => (head("200 OK", kind, file.metadata()?.len()), Box::new(file)),
        Err(status) => {
            (head(status, "text/plain", status.len() as u64), Box::new(status.as_bytes()))
        }
    };
    stream.write_all(head.as_bytes())?;
    if method != "HEAD" {
        io::copy(&mut body, &mut stream)?;
    }
    Ok(())
}
