// In a browser with a WebGPU adapter. With no GPU that is a software one, which is slow, so the games
// are short.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";

import { LINKED, linkOfTrial } from "./links.js";
import { number, openSite, playEpisode, playMetaEpisode } from "./site.js";
import { COUNT_DISPATCHES } from "./workers.js";

const site = await openSite({ webgpu: true });
after(site.close);
afterEach(() => (site.tamper = {}));

const GAME = "seed=1&hands=1&episodes=2";
const badge = (page) => page.locator(".badge summary").innerText();
const outcome = (page) => page.panel.locator(".track, .lines, .ledger td:last-child").allTextContents();

/** Makes the page see a hardware adapter, or a software one. The worker still gets the real one. */
const adapter = (isFallback) =>
  `Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { get: () => ${isFallback} })`;

test("a meta-episode is played by clicks on WebGPU, and goes as it does on the CPU", async () => {
  const page = await site.visit(`?device=webgpu&${GAME}`);
  await playMetaEpisode(page);
  assert.equal(await badge(page), "GPU · WebGPU");
  assert.deepEqual(site.requests.filter((name) => name.includes("worker-cpu")), []);
  assert.deepEqual(page.problems, []);
  const onGpu = await outcome(page);
  assert.match(onGpu.join(), /I saw:\nThey .*\nMy plan:\n/s);

  const twin = await site.visit(`?device=cpu&${GAME}`);
  await playMetaEpisode(twin);
  assert.equal(await badge(twin), "CPU · WebAssembly");
  assert.deepEqual(await outcome(twin), onGpu);
});

test("on WebGPU, a link gives the meta-episode that the command played", async () => {
  const { link, notes, scores } = linkOfTrial(...LINKED[0]);
  const page = await site.visit(`?device=webgpu${link}`);
  await page.getByRole("heading", { name: "Look inside" }).waitFor();
  assert.equal(await badge(page), "GPU · WebGPU");
  const texts = (selector) => page.panel.locator(selector).allTextContents();
  assert.deepEqual([await texts(".lines"), (await texts(".episodes b")).map(number)], [notes, scores]);
});

// Autotune, which panics in browsers, would show as more dispatches in the first pass.
test("a token takes seven dispatches a layer, three more, and one read-back, and is the CPU's", async () => {
  site.tamper["worker.js"] = (code) => COUNT_DISPATCHES + code;
  const page = await site.bare();
  for (const device of ["webgpu", "cpu"]) await page.start(device, `worker.js?device=${device}`, "models/kuhn/mage");
  const firsts = Array.from({ length: 70 }, (_, row) => 260 + row);
  const { dispatches, readBacks } = await page.decode("webgpu", firsts, 3);
  assert.deepEqual([dispatches, readBacks], [3 * (7 * 3 + 3), 3]);
  // These tokens outgrow the KV cache's first allocation.
  const [onGpu, onCpu] = [await page.decode("webgpu", firsts, 5), await page.decode("cpu", firsts, 5)];
  assert.equal(onGpu.tokens.length, 350);
  assert.deepEqual(onGpu.tokens, onCpu.tokens);
});

test("a GPU that gives wrong numbers and no error fails the self-check, and the CPU plays", async () => {
  site.tamper["worker.js"] = (code) => `
    const [dispatch, pass] = [GPUComputePassEncoder.prototype.dispatchWorkgroups, { count: 0 }];
    GPUComputePassEncoder.prototype.dispatchWorkgroups = function (...sizes) {
      if (++pass.count !== 7) dispatch.apply(this, sizes);
    };
    ${code}`;
  const page = await site.visit(`?device=webgpu&${GAME}`);
  assert.equal(await playEpisode(page), "Start episode 2");
  assert.equal(await badge(page), "CPU · WebAssembly");
  assert.match(await page.locator(".message").innerText(), /WebGPU failed.*self-check/);
});

test("a software adapter is not used unless it is asked for", async () => {
  const page = await site.visit(`?${GAME}`, { before: adapter(true) });
  await page.getByText("only imitate a GPU").waitFor({ state: "attached" });
  assert.deepEqual(site.requests.filter((name) => name.includes("webgpu")), []);
});

test("the CPU plays until the GPU is ready, and again once the GPU is lost", async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  site.tamper["worker-webgpu_bg.wasm"] = (bytes) => held.then(() => bytes);
  site.tamper["worker.js"] = (bytes) => `
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (...args) {
      return (self.device = await request.apply(this, args));
    };
    ${bytes}`;
  const page = await site.visit(`?${GAME}`, { before: adapter(false) });
  await playEpisode(page);
  assert.equal(await badge(page), "CPU · WebAssembly");

  release();
  await page.getByText("GPU · WebGPU").waitFor();
  await page.workers().find((worker) => worker.url().includes("webgpu")).evaluate(() => self.device.destroy());
  await playMetaEpisode(page);
  assert.equal(await badge(page), "CPU · WebAssembly");
  assert.match(await page.locator(".message").innerText(), /WebGPU failed/);
});
