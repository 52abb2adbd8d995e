// `cargo xtask bench-start`: the CPU time from a new clone with empty caches to the first move. It reads /proc,
// and so needs Linux. With --whole, it goes on until the late workers have been built, and checks that they train.
import { execFileSync, spawn } from "node:child_process";
import { cpSync, existsSync, readFileSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { button } from "../tests/e2e/checks.js";
import { scratch } from "../tests/e2e/command.js";
import { ROOT, openSite } from "../tests/e2e/site.js";

const URL = "http://127.0.0.1:8137/";
const [clone, cargoHome] = ["clone", "cargo"].map(scratch);
execFileSync("git", ["clone", "--quiet", ROOT, clone]);
// Cargo keeps its settings, such as a mirror's address, but none of its downloads.
const settings = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "config.toml");
if (existsSync(settings)) cpSync(settings, join(cargoHome, "config.toml"));
const env = {
  ...process.env,
  CARGO_HOME: cargoHome,
  CARGO_TARGET_DIR: join(clone, "target"),
  CONDA_PKGS_DIRS: scratch("packages"),
  MAMBA_ROOT_PREFIX: scratch("mamba"),
  XDG_CACHE_HOME: scratch("cache"),
  PATH: process.env.PATH.split(":").filter((folder) => !folder.includes("mage-playground")).join(":"),
};
const serve = spawn("cargo", ["xtask", "serve", "--port", "8137"], { cwd: clone, env, detached: true, stdio: ["ignore", 2, 2] });
process.prependListener("exit", () => serve.exitCode ?? process.kill(-serve.pid, "SIGKILL"));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** The CPU minutes of the command's processes, with those of their children that have ended. */
function cpuMinutes() {
  const ticks = Number(execFileSync("getconf", ["CLK_TCK"]));
  let total = 0;
  for (const id of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const fields = readFileSync(`/proc/${id}/stat`, "utf8").replace(/.*\) /s, "").split(" ").map(Number);
      if (fields[3] === serve.pid) total += fields[11] + fields[12] + fields[13] + fields[14];
    } catch {
      // The process has just ended.
    }
  }
  return (total / ticks / 60).toFixed(1);
}

async function until(file) {
  while (!(await fetch(URL + file).then((response) => response.ok, () => false))) {
    if (serve.exitCode !== null) throw new Error("cargo xtask serve has ended");
    await sleep(500);
  }
}

await until("worker-cpu_bg.wasm");
// The rest of the build goes on behind the page, and is not waited for.
const minutes = cpuMinutes();
const site = await openSite();
const page = await site.visit(URL, { hurry: false });
await page.panel.locator('.move[aria-disabled="false"]').first().click();
await page.panel.locator(".forecast .thrown").waitFor();
console.log(`The page was served after ${minutes} CPU minutes, and its first move has been played.`);

const step = () => button(page.panel, "Step").first().click();
await page.goto(`${URL}#kuhn/train`);
await step();
console.log(`Train then says: ${await page.getByRole("alert").innerText()}`);
if (process.argv.includes("--whole")) {
  await page.waitForEvent("load", { timeout: 0 });
  await step();
  await page.getByText("1 of 200 updates").waitFor();
  console.log(`The page reloaded itself, and could train, after ${cpuMinutes()} CPU minutes.`);
}
await site.close();
process.exit();
