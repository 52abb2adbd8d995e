use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    time::Duration,
};

use crate::Desk;

const SERVE: &str = "serve --site site --port 0 --no-open";

/// A running `mage serve`, which is stopped when this is dropped.
struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn start(desk: &Desk, mut command: Command) -> Self {
        fs::create_dir_all(desk.path("site/models")).unwrap();
        for name in ["site/index.html", "site/models/a.wasm", "site/.private"] {
            desk.write(name, name);
        }
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, address: said.split('/').nth(2).unwrap().to_owned() }
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        // This is less than the server's own time-out, so no test can pass by waiting for that.
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        stream
    }

    fn send(&self, request: &str) -> TcpStream {
        let mut stream = self.connect();
        let head = format!("{request} HTTP/1.1\r\nHost: {}\r\n\r\n", self.address);
        stream.write_all(head.as_bytes()).map(|()| stream).unwrap()
    }

    fn ask(&self, request: &str) -> String {
        read(self.send(request))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn read(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).map(|_| answer).unwrap()
}

#[test]
fn the_site_is_served_and_nothing_beside_it() {
    let desk = Desk::new();
    desk.refuses("serve --site run", "holds no site");
    let server = Server::start(&desk, desk.command(SERVE));
    // A browser opens connections that it never uses, and they must not delay the others.
    let _idle: Vec<_> = (0..32).map(|_| server.connect()).collect();
    let (page, wasm) = (server.ask("GET /?seed=1"), server.ask("GET /models/a.wasm?build=1"));
    assert!(page.ends_with("site/index.html") && page.contains("Policy: default-src 'none'"));
    assert!(wasm.ends_with("a.wasm") && wasm.contains("Content-Type: application/wasm"));
    assert!(server.ask("POST /").starts_with("HTTP/1.1 405"));
    assert!(server.ask("GET").starts_with("HTTP/1.1 400"));
    let outside = format!("/{}", desk.path("recipe.toml").display());
    for path in [
        "/../recipe.toml",
        "/%2e%2e/recipe.toml",
        "/..\\recipe.toml",
        &outside,
        "/.private",
        "/models",
    ] {
        assert!(server.ask(&format!("GET {path}")).starts_with("HTTP/1.1 404"), "{path}");
    }
    let port = server.address.strip_prefix("127.0.0.1:").unwrap();
    desk.refuses(&format!("serve --site site --no-open --port {port}"), "choose another --port");
}

#[test]
fn head_is_answered_as_get_without_the_body() {
    let desk = Desk::new();
    let server = Server::start(&desk, desk.command(SERVE));
    for (path, body) in
        [("/", "site/index.html"), ("/missing", "404 Not Found"), ("/a b", "400 Bad Request")]
    {
        let head = server.ask(&format!("HEAD {path}"));
        assert!(head.contains(&format!("Content-Length: {}\r\n", body.len())), "{head}");
        assert_eq!(head + body, server.ask(&format!("GET {path}")));
    }
}

#[test]
fn idle_connections_give_way_to_requests() {
    let desk = Desk::new();
    let server = Server::start(&desk, desk.command(SERVE));
    let mut idle: Vec<_> = (0..140).map(|_| server.connect()).collect();
    assert!(server.ask("GET /").ends_with("site/index.html"));
    assert_eq!(read(idle.remove(0)), "");
}

#[cfg(unix)]
#[test]
fn a_server_with_few_descriptors_answers_every_request() {
    let desk = Desk::new();
    let mut command = Command::new("sh");
    let script = format!("ulimit -n 32; exec \"$0\" {SERVE}");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_mage")]).current_dir(desk.path(""));
    let server = Server::start(&desk, command);
    let burst: Vec<_> = (0..100).map(|_| server.send("GET /")).collect();
    assert!(burst.into_iter().all(|stream| read(stream).ends_with("site/index.html")));

    // The file is too large for a socket's buffers, so each of these stalls with two descriptors.
    fs::File::create(desk.path("site/large")).unwrap().set_len(64 << 20).unwrap();
    let _stalled: Vec<_> = (0..16).map(|_| server.send("GET /large")).collect();
    assert!(server.ask("GET /").ends_with("site/index.html"));
}

#[cfg(unix)]
#[test]
fn bash_completes_a_command_and_a_flag() {
    let desk = Desk::new();
    desk.write("mage.bash", desk.run("completions Bash"));
    let complete = |words: &str| {
        let script = format!(
            "source mage.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _mage mage ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        let output = std::process::Command::new("bash")
            .args(["-c", &script])
            .current_dir(desk.path(""))
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(["mage ev", "mage eval --inter"].map(complete), ["eval\n", "--intervene\n"]);
}
