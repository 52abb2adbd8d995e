// The site and the archive, as they are handed over.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { scratch } from "./command.js";
import { openSite, playEpisode } from "./site.js";
import { bytesToPlay } from "./weight.js";

const site = await openSite();
after(site.close);

test("the first game is played on 1.3 MB", async (t) => {
  const files = await bytesToPlay(site);
  assert.ok("models/rps/mage/model.safetensors" in files && "worker-cpu_bg.wasm" in files);
  const total = Object.values(files).reduce((sum, bytes) => sum + bytes);
  t.diagnostic(`${total} bytes`);
  assert.ok(total <= 1.3e6, JSON.stringify(files));
});

test("on a host that sends no policy, the page's own stops an inline script", async (t) => {
  site.policy = false;
  t.after(() => (site.policy = true));
  const page = await site.visit("?seed=1&hands=1");
  assert.equal(await playEpisode(page), "Start episode 2");
  await page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "self.ran = true" })));
  assert.equal(await page.evaluate(() => self.ran), undefined);
});

const archive = process.env.MAGE_ARCHIVE;
test("the archive evaluates, trains and serves the page in an empty folder", { skip: !archive && "cargo xtask test page" }, async (t) => {
  const [unpacked, cwd] = ["unpacked", "empty"].map(scratch);
  [unpacked, cwd].forEach((folder) => mkdirSync(folder));
  execFileSync("tar", ["-xzf", archive], { cwd: unpacked });
  const mage = join(unpacked, readdirSync(unpacked)[0], "mage");
  const run = (line) => execFileSync(mage, line.split(" "), { cwd, stdio: "pipe" });
  run("train quick --out run --stop-after 1");
  for (const model of ["", " --model run"]) assert.equal(JSON.parse(run(`eval --game kuhn --trials 4 --json${model}`)).trials, 4);

  const [browser, opened] = ["browser", "opened"].map(scratch);
  writeFileSync(browser, '#!/bin/sh\necho "$1" > "$OPENED.part" && mv "$OPENED.part" "$OPENED"\n', { mode: 0o755 });
  const server = spawn(mage, ["serve", "--port", "0"], { cwd, env: { BROWSER: browser, OPENED: opened, PATH: process.env.PATH } });
  t.after(() => server.kill());
  const [url] = String(await once(server.stdout, "data")).match(/http:\S+/);
  const page = await site.visit(`${url}?seed=1&hands=1`);
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.deepEqual(page.problems, []);
  assert.ok(existsSync(opened));
  assert.equal(readFileSync(opened, "utf8").trim(), url);
});
