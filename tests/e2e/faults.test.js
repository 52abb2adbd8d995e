// What goes wrong between a static host and a browser.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";

import { ROOT, openSite, playEpisode } from "./site.js";

const site = await openSite();
after(site.close);
afterEach(() => (site.tamper = {}));

const WEIGHTS = "models/kuhn/mage/model.safetensors";
const flipped = (bytes) => bytes.map((byte, at) => (at === bytes.length - 1 ? ~byte : byte));

for (const [fault, file, change, message] of [
  ["missing weights", WEIGHTS, () => null, /model\.safetensors: the server answered 404/],
  ["weights that are cut short", WEIGHTS, (bytes) => bytes.subarray(0, 999), /it has 999 bytes/],
  ["weights with a wrong byte", WEIGHTS, flipped, /SHA-256/],
  ["a missing worker", "worker.js", () => null, /could not be downloaded/],
  ["a worker without its code", "worker-cpu_bg.wasm", () => null, /could not be run/],
]) {
  test(`${fault}: the page says so, and Try again goes on with the game`, async () => {
    site.tamper[file] = change;
    const page = await site.visit("?seed=1&hands=1");
    await page.panel.getByRole("button", { name: "bet" }).click();
    assert.match(await page.getByRole("alert").innerText(), message);
    site.tamper = {};
    await page.getByRole("button", { name: "Try again" }).click();
    assert.equal(await playEpisode(page), "Start episode 2");
    assert.equal(await page.panel.locator(".other .said").innerText(), "bet");
  });
}

test("a download that is damaged once is fetched again unasked", async () => {
  site.tamper[WEIGHTS] = (bytes) => (delete site.tamper[WEIGHTS], flipped(bytes));
  const page = await site.visit("?seed=1&hands=1");
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.equal(site.requests.filter((name) => name === WEIGHTS).length, 2);
});

test("a slow download shows progress", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  site.tamper[WEIGHTS] = (bytes) => held.then(() => bytes);
  const page = await site.visit("#kuhn/play");
  await page.getByRole("progressbar", { name: /Downloading the model/ }).waitFor();
  assert.equal(await page.locator(".badge summary").innerText(), "No device yet");
  release();
  await page.getByText("CPU · WebAssembly").waitFor();
  assert.equal(await page.getByRole("progressbar").count(), 0);
});

test("one model that stalls or fails holds up no other game, and a stall times out", async () => {
  site.tamper[WEIGHTS] = () => new Promise(() => {});
  const before = "{ const plain = setInterval; self.setInterval = (callback, delay) => plain(callback, delay / 5); }";
  const page = await site.visit("?seed=1&hands=1#kuhn/play", { before });
  await page.getByRole("progressbar").waitFor();
  await page.getByRole("link", { name: "Tic-tac-toe" }).click();
  assert.equal(await playEpisode(page, (cells) => cells.first()), "Start episode 2");
  assert.equal(await page.getByRole("alert").count(), 0);
  await page.getByRole("link", { name: "Kuhn poker" }).click();
  assert.match(await page.getByRole("alert").innerText(), /nothing arrived for 20 seconds/);
  site.tamper = {};
  await page.getByRole("button", { name: "Try again" }).click();
  assert.equal(await playEpisode(page), "Start episode 2");
});

test("a worker that a first start has not built yet says so", async () => {
  site.tamper["worker-train.js"] = () => readFileSync(`${ROOT}/public/unbuilt-worker.js`);
  const page = await site.visit("#kuhn/train");
  await page.panel.getByRole("button", { name: "Train" }).first().click();
  assert.match(await page.getByRole("alert").innerText(), /still being built/);
});

test("a panic shows a message, and a reload sets aside what was open and nothing else", async () => {
  // Leptos panics if an element cannot be made. While this is armed, that befalls every world's board.
  const before = () => {
    const plain = Document.prototype.createElement;
    Document.prototype.createElement = function (tag) {
      if (tag === "mark" && sessionStorage.armed) throw new Error("no such element");
      return plain.call(this, tag);
    };
  };
  const page = await site.visit("#tictactoe/play", { before });
  await page.panel.locator('.cell[aria-disabled="false"]').first().click();
  await page.panel.locator(".cell.mine").waitFor();
  await page.goto(`${site.url}#household/play`);
  await page.panel.locator(".yours .tile").first().click();
  const text = await page.panel.locator(".yours .transcript").innerText();
  await page.evaluate(() => (sessionStorage.armed = 1));
  await page.reload();
  const dialog = page.getByRole("dialog", { name: "The page has failed" });
  assert.match(await dialog.innerText(), /panicked/);

  await page.evaluate(() => delete sessionStorage.armed);
  await Promise.all([page.waitForEvent("load"), dialog.getByRole("button", { name: "Reload" }).click()]);
  assert.doesNotMatch(await page.panel.locator(".yours .transcript").innerText(), /> go to/);
  await page.goto(`${site.url}#tictactoe/play`);
  await page.panel.locator(".cell.mine").waitFor();
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Put it back" }).click()]);
  assert.equal(await page.panel.locator(".yours .transcript").innerText(), text);
});

test("a model that fails its self-check never plays, and the page says so", async () => {
  site.tamper["models/kuhn/mage/config.json"] = (bytes) => JSON.stringify({ ...JSON.parse(bytes), rope_theta: 1100 });
  const page = await site.visit("?seed=1&hands=1");
  assert.match(await page.getByRole("alert").innerText(), /failed its self-check/);
  assert.equal(await page.locator(".badge summary").innerText(), "No device yet");
  site.tamper = {};
  await page.getByRole("button", { name: "Try again" }).click();
  assert.equal(await playEpisode(page), "Start episode 2");
});

test("a new release under an open page asks for a reload, and the game goes on after it", async () => {
  const page = await site.visit("?seed=1&hands=1");
  await playEpisode(page);
  const note = await page.panel.locator(".lines").first().innerText();
  site.tamper["worker.js"] = () => 'postMessage({ id: 0, body: { Ready: { build: "new" } } })';
  await page.workers()[0].evaluate(() => setTimeout(close));
  await page.panel.getByRole("button", { name: "Start episode 2" }).click();
  await page.panel.locator('.move[aria-disabled="false"]').last().click();
  assert.match(await page.getByRole("alert").innerText(), /has been updated, so reload the page/);
  site.tamper = {};
  await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: "Reload" }).click()]);
  assert.equal(await playEpisode(page), "Start episode 3");
  assert.equal(await page.panel.locator(".lines").first().innerText(), note);
});

for (const [how, end] of [
  ["crashes", () => reportError(new Error("out of memory"))],
  ["is killed without a word", () => setTimeout(close)],
  ["is killed with a request in hand", () => void (onmessage = () => close())],
]) {
  test(`a worker that ${how} is replaced, and the game goes on`, async () => {
    const page = await site.visit("?seed=1&hands=1");
    await playEpisode(page);
    await page.workers()[0].evaluate(end);
    await page.panel.getByRole("button", { name: "Start episode 2" }).click();
    assert.equal(await playEpisode(page), "Start episode 3");
    assert.equal(site.requests.filter((name) => name === "worker.js").length, 2);
  });
}

test("a memory that is cut is told of, once and not before", async () => {
  const page = await site.visit("?seed=1&hands=1&episodes=5");
  const told = [];
  while ((await playEpisode(page)) !== "Play again") {
    told.push(await page.locator(".message").count());
    await page.panel.locator(".prompt button").click();
  }
  assert.deepEqual(told, [0, 0, 0, 1]);
  assert.match(await page.locator(".message").innerText(), /the last 2 entries.* 256 tokens/);
});

test("WebGPU that is asked for but has no adapter falls back to the CPU", async () => {
  const page = await site.visit("?device=webgpu&seed=1&hands=1");
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.match(await page.locator(".message").innerText(), /WebGPU failed, so the model runs on the CPU/);
  assert.equal(await page.locator(".badge summary").innerText(), "CPU · WebAssembly");
});

test("wrong values in the address are named and ignored", async () => {
  const page = await site.visit("?device=<b>tpu</b>&hands=0&episodes=2#chess/nothing");
  await page.locator(".message").first().waitFor();
  assert.deepEqual(await page.locator(".message p").allInnerTexts(), [
    '?device= in the address was ignored: unknown device "<b>tpu</b>"; choose one of: cpu, webgpu.',
    "?hands= in the address was ignored: hands is 0; it must be from 1 to 20.",
  ]);
  assert.equal(await page.panel.locator(".track li").count(), 2);
  assert.equal(await page.panel.locator(".ledger tbody tr").count(), 6);
});
