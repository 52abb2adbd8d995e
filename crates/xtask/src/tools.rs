//! Finds the tools, and installs those that are missing: with rustup if it can, else with micromamba
//! or cargo into `~/.cache/mage-playground`. Only the browsers come from the system's packages.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

pub const WASM: &str = "wasm32-unknown-unknown";
const CONDA_RUST: &str = "1.96.0";
const TRUNK: &str = "0.21.14";
/// This version reads the rustdoc JSON of [`CONDA_RUST`]. That format changes between Rust releases.
const SEMVER_CHECKS: &str = "0.51.0";
const OLDEST_NODE: u32 = 20;
/// The folders of the cache whose programs are put on the PATH, in this order.
const PREFIXES: [&str; 7] = ["tools", "first", "toolchain", "trunk", "node", "llama", "gecko"];
const BROWSERS: [&str; 4] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// The repository's root folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is two folders down")
}

/// Prints a command, runs it, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// Runs a command, and parses its standard output as JSON.
pub fn json(command: &mut Command) -> Result<serde_json::Value> {
    let output = command.stderr(Stdio::inherit()).output().context("cannot start a command")?;
    ensure!(output.status.success(), "{:?} failed", command.get_args().collect::<Vec<_>>());
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Starts commands with the installed tools on their PATH.
pub struct Tools {
    /// The folder that missing tools are installed in.
    pub cache: PathBuf,
    /// Chromium and its WebDriver, once they have been found.
    browser: Option<[PathBuf; 2]>,
}

impl Tools {
    /// Uses the tools that are already installed, and installs nothing.
    pub fn installed() -> Result<Self> {
        let cache =
            env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = cache.context("there is no home folder for the tools; set XDG_CACHE_HOME")?;
        Ok(Self { cache: cache.join("mage-playground"), browser: None })
    }

    /// Installs Rust's wasm32 target and trunk.
    pub fn for_first_start() -> Result<Self> {
        let tools = Self::installed()?;
        let has_target = || {
            let folder = tools.output(&format!("rustc --print target-libdir --target {WASM}"));
            folder.is_some_and(|folder| Path::new(&folder).is_dir())
        };
        let rust = format!("rust={CONDA_RUST} rust-std-{WASM}={CONDA_RUST}");
        ensure_installed(
            has_target,
            [tools.command(&format!("rustup target add {WASM}")), tools.conda("toolchain", &rust)],
            &format!("Rust's {WASM} target. Install rustup, and run `rustup target add {WASM}`"),
        )?;
        ensure_installed(
            || tools.output("trunk --version").is_some_and(|found| found.as_str() >= "trunk 0.21"),
            [
                tools.conda("trunk", &format!("trunk={TRUNK}")),
                tools.cargo_install(&format!("trunk@{TRUNK} --locked")),
            ],
            &format!("trunk. Run `cargo install --locked trunk@{TRUNK}`"),
        )?;
        Ok(tools)
    }

    /// Installs `crates/bindgen` as the wasm-bindgen command, unless there is one of the right version.
    pub fn add_light_bindgen(&self) -> Result<()> {
        let expected = format!("wasm-bindgen {}", locked_version("wasm-bindgen")?);
        let is_there =
            || self.output("wasm-bindgen --version").is_some_and(|it| it.starts_with(&expected));
        if !is_there() {
            run(&mut self.command("cargo build --locked --profile first -p mage-bindgen"))?;
            let file =
                |name: &str| Path::new(name).with_added_extension(env::consts::EXE_EXTENSION);
            let folder = self.cache.join("first/bin");
            std::fs::create_dir_all(&folder)?;
            std::fs::copy(
                self.target_folder()?.join(file("first/mage-bindgen")),
                folder.join(file("wasm-bindgen")),
            )?;
        }
        // A whole command of another version would come first on the PATH, and has to be replaced.
        if is_there() { Ok(()) } else { Self::for_page().map(drop) }
    }

    /// Installs what building the page needs: Rust's wasm32 target, trunk and wasm-bindgen.
    pub fn for_page() -> Result<Self> {
        let tools = Self::for_first_start()?;
        // The wasm-bindgen program must have exactly the version of the wasm-bindgen crate.
        let version = locked_version("wasm-bindgen")?;
        let expected = format!("wasm-bindgen-test-runner {version}");
        ensure_installed(
            || tools.output("wasm-bindgen-test-runner --version").as_ref() == Some(&expected),
            [tools.cargo_install(&format!("wasm-bindgen-cli@{version}"))],
            &format!("wasm-bindgen. Run `cargo install wasm-bindgen-cli@{version}`"),
        )?;
        Ok(tools)
    }

    /// Installs rustfmt and clippy.
    pub fn add_linters(&self) -> Result<()> {
        ensure_installed(
            || {
                ["cargo fmt --version", "cargo clippy --version"]
                    .iter()
                    .all(|line| self.output(line).is_some())
            },
            [self.command("rustup component add rustfmt clippy")],
            "rustfmt or clippy. Run `rustup component add rustfmt clippy`",
        )
    }

    /// Installs cargo-semver-checks. conda-forge has no build of it, so it is compiled.
    pub fn add_semver_checks(&self) -> Result<()> {
        let version = || self.output("cargo-semver-checks semver-checks --version");
        ensure_installed(
            || version().is_some_and(|found| found.ends_with(SEMVER_CHECKS)),
            [self.cargo_install(&format!("cargo-semver-checks@{SEMVER_CHECKS} --locked"))],
            &format!(
                "cargo-semver-checks. Run `cargo install --locked cargo-semver-checks@{SEMVER_CHECKS}`"
            ),
        )
    }

    /// Installs cargo-fuzz.
    pub fn add_fuzzer(&self) -> Result<()> {
        ensure_installed(
            || self.output("cargo fuzz --version").is_some(),
            [self.cargo_install("cargo-fuzz@0.13.2 --locked")],
            "cargo-fuzz. Run `cargo install cargo-fuzz`",
        )
    }

    /// Installs llama.cpp's server.
    pub fn add_llama_server(&self) -> Result<()> {
        ensure_installed(
            || self.find("llama-server".as_ref()).is_some(),
            [self.conda("llama", "llama.cpp=*=cpu*")],
            "llama.cpp. Install it, so that llama-server is on the PATH",
        )
    }

    /// Installs Chromium, its WebDriver, Node.js and playwright-core.
    pub fn add_browser(&mut self) -> Result<()> {
        let chosen = |variable, names: &[&str]| match env::var_os(variable) {
            Some(path) => self.find(path.as_ref()),
            None => names.iter().find_map(|name| self.find(name.as_ref())),
        };
        let browser =
            || Some([chosen("CHROMIUM", &BROWSERS)?, chosen("CHROMEDRIVER", &["chromedriver"])?]);
        ensure_installed(
            || browser().is_some(),
            self.apt("chromium chromium-driver"),
            "Chromium or its WebDriver. Install both (on Debian, `apt install chromium chromium-driver`), \
             or set CHROMIUM and CHROMEDRIVER to their paths",
        )?;
        self.browser = browser();

        let node = || {
            self.output("node --version")?.trim_start_matches('v').split('.').next()?.parse().ok()
        };
        ensure_installed(
            || node() >= Some(OLDEST_NODE) && self.find("npm".as_ref()).is_some(),
            [self.conda("node", "nodejs=22")],
            &format!("Node.js. Install version {OLDEST_NODE} or later, with npm"),
        )?;
        run(self.command("npm ci --no-audit --no-fund").current_dir(root().join("tests/e2e")))
    }

    /// Installs Firefox and its WebDriver.
    pub fn add_firefox(&self) -> Result<()> {
        ensure_installed(
            || ["firefox", "firefox-esr"].iter().any(|name| self.find(name.as_ref()).is_some()),
            self.apt("firefox-esr"),
            "Firefox. Install it, so that firefox is on the PATH",
        )?;
        ensure_installed(
            || self.find("geckodriver".as_ref()).is_some(),
            [self.conda("gecko", "geckodriver"), self.cargo_install("geckodriver --locked")],
            "geckodriver. Run `cargo install --locked geckodriver`",
        )
    }

    /// Installs WebKitGTK's WebDriver, and the virtual screen that its browser needs.
    pub fn add_webkit(&self) -> Result<()> {
        ensure_installed(
            || {
                ["WebKitWebDriver", "xvfb-run"]
                    .iter()
                    .all(|name| self.find(name.as_ref()).is_some())
            },
            self.apt("webkit2gtk-driver xvfb xauth"),
            "WebKitWebDriver or xvfb-run. On Debian, run `apt install webkit2gtk-driver xvfb xauth`",
        )
    }

    /// Creates a Python environment with these packages. The returned function makes a command that
    /// runs its interpreter with the given arguments.
    pub fn python(&self, name: &str, packages: &str) -> Result<impl Fn(&str) -> Command + use<>> {
        let folder = self.cache.join(name);
        let interpreter =
            folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        let python = move |line: &str| {
            let mut command = Command::new(&interpreter);
            command.args(line.split_whitespace()).current_dir(root());
            command
        };
        let mut venv = self.command("python3 -m venv");
        venv.arg(folder);
        ensure_installed(
            || python("-m pip --version").output().is_ok_and(|output| output.status.success()),
            [venv, self.conda(name, "python=3.12 pip")],
            "Python. Install version 3.10 or later, with its venv module",
        )?;
        run(python(&format!("-m pip install --quiet --disable-pip-version-check {packages}"))
            .stdout(std::io::stderr()))?;
        Ok(python)
    }

    /// Python 3.8, on which the bridge must run, if it is on the PATH or micromamba can install it.
    pub fn old_python(&self) -> Option<PathBuf> {
        let installed = self.cache.join("python38/bin/python");
        if !installed.exists() && self.find("micromamba".as_ref()).is_some() {
            run(&mut self.conda("python38", "python=3.8")).ok()?;
        }
        installed.exists().then_some(installed).or_else(|| self.find("python3.8".as_ref()))
    }

    /// The path of Chromium, once [`add_browser`](Self::add_browser) has found it.
    pub fn browser(&self) -> Option<&Path> {
        self.browser.as_ref().map(|[chromium, _]| chromium.as_path())
    }

    /// The user's PATH, with the cache's programs in front.
    pub fn path(&self) -> OsString {
        let ours = PREFIXES.map(|prefix| self.cache.join(prefix).join("bin"));
        let theirs = env::var_os("PATH").unwrap_or_default();
        env::join_paths(ours.into_iter().chain(env::split_paths(&theirs))).unwrap_or(theirs)
    }

    /// Makes a command from `line`, which is split at spaces. The command runs in the repository's
    /// root, with [`path`](Self::path) as its PATH.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().expect("a command has a program"));
        command.args(words).current_dir(root()).env("PATH", self.path());
        // The variables that cargo set for xtask must not reach a nested cargo. That cargo may belong
        // to another toolchain, and build scripts that watch the variables would run again.
        let is_from_cargo =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_from_cargo))
        {
            command.env_remove(name);
        }
        command.env_remove("CARGO");
        // Trunk refuses the usual NO_COLOR=1.
        if env::var_os("NO_COLOR").is_some() {
            command.env("NO_COLOR", "true");
        }
        if let Some([chromium, driver]) = &self.browser {
            command.env("CHROMIUM", chromium).env("CHROMEDRIVER", driver);
        }
        command
    }

    /// Describes the packages of the workspace that xtask was started in, as `cargo metadata` does.
    pub fn cargo_metadata(&self) -> Result<serde_json::Value> {
        json(self.command("cargo metadata --no-deps --format-version 1").current_dir("."))
    }

    /// The folder that cargo builds in.
    pub fn target_folder(&self) -> Result<PathBuf> {
        let metadata = self.cargo_metadata()?;
        Ok(metadata["target_directory"].as_str().context("cargo names no target folder")?.into())
    }

    /// Returns a command's standard output, or `None` if the command cannot start or fails.
    pub fn output(&self, line: &str) -> Option<String> {
        let output = self.command(line).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn find(&self, program: &Path) -> Option<PathBuf> {
        let file =
            |folder: PathBuf| folder.join(program).with_added_extension(env::consts::EXE_EXTENSION);
        let on_path = env::split_paths(&self.path()).map(file).find(|path| path.is_file());
        on_path.or_else(|| program.canonicalize().ok().filter(|path| path.is_file()))
    }

    /// The commands that install Debian's packages: as root, and with sudo.
    fn apt(&self, packages: &str) -> [Command; 2] {
        ["sh -c", "sudo -n sh -c"].map(|shell| {
            let mut command = self.command(shell);
            command.arg(format!("apt-get update -q && apt-get install -qy {packages}"));
            command
        })
    }

    fn conda(&self, prefix: &str, packages: &str) -> Command {
        let mut command =
            self.command(&format!("micromamba create -qy -c conda-forge {packages} -p"));
        command.arg(self.cache.join(prefix));
        command
    }

    fn cargo_install(&self, package: &str) -> Command {
        let mut command = self.command(&format!("cargo install {package} --force --root"));
        command.arg(self.cache.join("tools")).env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1");
        command.env_remove("CARGO_TARGET_DIR");
        command
    }
}

/// Runs one installer after another until the tool is there. If none works, the error gives `advice`.
fn ensure_installed(
    is_there: impl Fn() -> bool,
    installers: impl IntoIterator<Item = Command>,
    advice: &str,
) -> Result<()> {
    for mut installer in installers {
        if is_there() {
            return Ok(());
        }
        // Standard output is reserved for the output of `cargo xtask path`.
        if let Err(error) = run(installer.stdout(std::io::stderr())) {
            eprintln!("{error:#}");
        }
    }
    ensure!(is_there(), "could not set up {advice}");
    Ok(())
}

/// The version of `package` in `Cargo.lock`.
fn locked_version(package: &str) -> Result<String> {
    let lock = std::fs::read_to_string(root().join("Cargo.lock")).context("Cargo.lock")?;
    let mut lines = lock.lines().skip_while(|line| *line != format!("name = \"{package}\""));
    let version = lines.nth(1).and_then(|line| line.split('"').nth(1));
    version.map(str::to_owned).with_context(|| format!("Cargo.lock has no {package}"))
}
