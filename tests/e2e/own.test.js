// A visitor's own model, from a folder or an address.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";

import { evaluate, scratch } from "./command.js";
import { ROOT, number, openSite, playEpisode, playMetaEpisode } from "./site.js";

const site = await openSite();
after(site.close);
afterEach(() => (site.tamper = {}));

const GAME = "?seed=1&hands=1&episodes=2#kuhn/play";
const WEIGHTS = "theirs/model.safetensors";
site.mounts.theirs = join(ROOT, "public/models/kuhn/base");

async function visit() {
  const page = await site.visit(GAME);
  await page.getByText("Bring your own model").click();
  page.banner = page.locator(".own-banner");
  page.refusal = page.locator(".own").getByRole("alert");
  page.pick = (folder) => page.getByLabel("Choose a folder").setInputFiles(folder);
  page.load = async (address) => {
    await page.getByLabel("Address, or name on Hugging Face").fill(address);
    await page.getByRole("button", { name: "Load", exact: true }).click();
  };
  return page;
}

test("a sharded chat model from a folder plays a meta-episode, in its own words", async () => {
  const page = await visit();
  await page.pick(join(ROOT, "samples/chat"));
  assert.match(await page.banner.innerText(), /The agent in every game is now chat\./);
  await playMetaEpisode(page);
  assert.equal(await page.panel.locator(".stamp").innerText(), "its own words: not checked");
  await page.getByRole("button", { name: "Put ours back" }).click();
  await playEpisode(page);
  assert.match(await page.panel.locator(".lines").textContent(), /^I saw:\nThey .*\nMy plan:\n/s);
  assert.deepEqual(page.problems, []);
});

test("a download shows progress, is kept, and outlives its worker", async () => {
  const page = await visit();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  site.tamper[WEIGHTS] = (bytes) => held.then(() => bytes);
  await page.load("./theirs/");
  await page.getByRole("progressbar", { name: /Downloading your model/ }).waitFor();
  release();
  assert.match(await page.banner.innerText(), /The agent in Kuhn poker is now theirs\./);
  await page.getByRole("button", { name: "Put ours back" }).click();
  await page.load("./theirs/config.json");
  await page.banner.waitFor();
  assert.equal(site.requests.filter((name) => name === WEIGHTS).length, 1);

  await page.workers()[0].evaluate(() => reportError(new Error("out of memory")));
  assert.equal(await playEpisode(page), "Start episode 2");
  // With no note the base model tosses a coin, and the shipped agent never does.
  assert.match(await page.panel.locator(".odds").first().innerText(), / [3-6]\d%/);
});

test("a download that is cut off is refused and not kept", async () => {
  const page = await visit();
  site.tamper[WEIGHTS] = (bytes) => bytes.subarray(0, 999);
  await page.load("./theirs/");
  assert.match(await page.refusal.innerText(), /it has 999 bytes.*download it again/);
  site.tamper = {};
  await page.load("./theirs/");
  await page.banner.waitFor();
});

test("what will not fit, or is not understood, is refused before its weights are asked for", async () => {
  const page = await visit();
  const big = readFileSync(join(ROOT, "samples/qwen3-4b/config.json"));
  site.tamper["theirs/mage.json"] = () => null;
  for (const [config, message] of [
    [big, /will not fit: it needs at least \d+\.\d GB.*Choose a smaller one/],
    ['{"model_type": "<i>t5</i>"}', /not supported: model_type is "<i>t5<\/i>".*; choose a Qwen2/],
    ["<!doctype html>", /the address may be that of a web page/],
    [null, /config\.json: the server answered 404\. Check the name or address/],
  ]) {
    site.tamper["theirs/config.json"] = () => config;
    await page.load("./theirs/");
    await page.refusal.filter({ hasText: message }).waitFor();
  }
  assert.ok(!site.requests.includes(WEIGHTS));

  cpSync(join(ROOT, "samples/chat"), scratch("holed"), { recursive: true, filter: (path) => !path.includes("00002-of") });
  await page.pick(scratch("holed"));
  await page.refusal.filter({ hasText: /the shard model-00002-of-00002\.safetensors is missing/ }).waitFor();
  await page.pick(join(ROOT, "samples/adapter"));
  await page.refusal.filter({ hasText: "mage export" }).waitFor();
  assert.equal(await playEpisode(page), "Start episode 2");
});

test("a run's folder opens, and each model has its own game, its own memory and its own figures", async () => {
  const page = await visit();
  // The two folders have one name. The second model is said to have been trained with no memory.
  const [first, second] = ["first/run", "second/run"].map(scratch);
  cpSync(join(ROOT, "public/models/kuhn"), join(first, "int8"), { recursive: true });
  cpSync(join(ROOT, "public/models/kuhn/mage"), join(second, "int8/mage"), { recursive: true });
  const manifest = join(second, "int8/mage/mage.json");
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest)), memory: "none" }));

  await page.pick(first);
  await page.locator(".own").getByText("run/int8/mage is in the agent’s seat").waitFor();
  await playEpisode(page);
  const note = await page.panel.locator(".lines").textContent();
  await page.pick(second);
  await page.panel.getByText("trained with no memory").waitFor();
  assert.deepEqual(await page.panel.locator(".track b").allTextContents(), ["", ""]);

  await page.getByRole("link", { name: "Evaluate" }).click();
  await page.panel.getByLabel("Trials").selectOption("100");
  await page.panel.getByRole("button", { name: "Run" }).click();
  await page.panel.getByText("100 of 100 trials").waitFor();
  const command = (await page.panel.locator("pre").innerText()).replace("mage eval ", "").replace("DIR", join(second, "int8/mage"));
  const shown = number(await page.panel.locator(".scores td:nth-of-type(1)").last().innerText());
  assert.ok(Math.abs(shown - evaluate(command).episodes[1].mean) <= 0.0205);
  await page.pick(first);
  await page.panel.getByText("Press Run.").waitFor();
  await page.getByRole("link", { name: "Play", exact: true }).click();
  assert.equal(await page.panel.locator(".lines").textContent(), note);
});

test("weights that have no manifest are downloaded again once they have changed", async () => {
  const page = await visit();
  site.mounts.chat = join(ROOT, "samples/chat");
  const shard = "chat/model-00001-of-00002.safetensors";
  const downloads = [];
  for (const change of [0, 0, 1]) {
    site.tamper[shard] = (bytes) => bytes.map((byte, at) => (at === bytes.length - 2 ? byte ^ change : byte));
    await page.load("./chat/");
    await page.getByRole("button", { name: "Put ours back" }).click();
    await page.getByRole("button", { name: "Load", exact: true }).waitFor();
    downloads.push(site.requests.filter((name) => name === shard).length);
  }
  assert.deepEqual(downloads, [1, 1, 2]);
});
