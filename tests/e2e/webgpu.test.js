// In a browser with a WebGPU adapter. With no GPU that is a software one, which is slow, so the games
// are short.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { openSite, playEpisode, playMetaEpisode } from "./site.js";

const site = await openSite({ webgpu: true });
after(site.close);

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
  assert.match(onGpu.join(), /They .*\. I will /);

  const twin = await site.visit(`?device=cpu&${GAME}`);
  await playMetaEpisode(twin);
  assert.equal(await badge(twin), "CPU · WebAssembly");
  assert.deepEqual(await outcome(twin), onGpu);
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
