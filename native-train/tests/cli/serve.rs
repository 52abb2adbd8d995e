use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use crate::Desk;

#[test]
fn the_site_is_served_and_nothing_beside_it() {
    let desk = Desk::new();
    desk.refuses("serve --site run", "holds no site");
    fs::create_dir_all(desk.path("site/models")).unwrap();
    for name in ["site/index.html", "site/models/a.wasm", "site/.private"] {
        desk.write(name, name);
    }
    let mut server = desk
        .command("serve --site site --port 0 --no-open")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = said.split('/').nth(2).unwrap();
    // A browser opens connections that it never uses, and they must not delay the others.
    let _idle: Vec<_> = (0..32).map(|_| TcpStream::connect(address).unwrap()).collect();
    let ask = |request: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n")
            .unwrap();
        stream.read_to_string(&mut answer).map(|_| answer).unwrap()
    };
    let found = ["GET /?seed=1", "GET /models/a.wasm?build=1", "POST /", "HEAD /", "GET"].map(ask);
    let outside = format!("/{}", desk.path("recipe.toml").display());
    let missing = [
        "/../recipe.toml",
        "/%2e%2e/recipe.toml",
        "/..\\recipe.toml",
        &outside,
        "/.private",
        "/models",
    ]
    .map(|path| ask(&format!("GET {path}")));
    let port = address.strip_prefix("127.0.0.1:").unwrap();
    let taken =
        desk.command(&format!("serve --site site --no-open --port {port}")).output().unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();

    assert!(
        found[0].ends_with("site/index.html") && found[0].contains("Policy: default-src 'none'")
    );
    assert!(found[1].ends_with("a.wasm") && found[1].contains("Content-Type: application/wasm"));
    assert!(found[2].starts_with("HTTP/1.1 405"));
    assert!(found[3].contains("Content-Length: 15\r\n") && found[3].ends_with("\r\n\r\n"));
    assert!(found[4].starts_with("HTTP/1.1 400"));
    assert!(missing.iter().all(|answer| answer.starts_with("HTTP/1.1 404")), "{missing:?}");
    assert!(String::from_utf8_lossy(&taken.stderr).contains("choose another --port"));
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
