//! `mage serve`: a static file server for the page, which only this machine can reach.

mod connections;
mod site;

use std::{
    io::{IsTerminal, Write},
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::Result;

use self::connections::Connections;
use crate::internal::bad_input;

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
    let connections = Connections::new(server);
    writeln!(std::io::stdout(), "MAGE Playground is at {url} (Ctrl-C stops it)")?;
    if !args.no_open {
        open(&url);
    }
    // Errors are ignored, since a browser may hang up at any time.
    connections.serve(|connection| drop(site::answer(&site, connection)))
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
