// What a visitor downloads, and what the tab holds.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { button } from "./checks.js";
import { ROOT, playEpisode } from "./site.js";

export const gzipped = (path) => gzipSync(readFileSync(path), { level: 9 }).length;

/** The gzipped size of each file that the front page has asked for by the end of its first episode. */
export async function bytesToPlay(site) {
  await playEpisode(await site.visit("?seed=1&hands=1#story"));
  return Object.fromEntries(site.requests.map((name) => [name, gzipped(join(ROOT, "dist", name))]));
}

/** A script that runs before any other, and exposes the WebAssembly memory as `wasmMemory`. */
const KEEP_MEMORY = `{
  const plain = WebAssembly.instantiateStreaming;
  WebAssembly.instantiateStreaming = async (...args) => {
    const made = await plain(...args);
    self.wasmMemory = made.instance.exports.memory;
    return made;
  };
}`;

/** Has Watch play short meta-episodes flat out, and says what the tab holds after each of these counts. */
export async function heldAfter(site, counts) {
  site.tamper["worker.js"] = (code) => KEEP_MEMORY + code;
  const page = await site.visit("?seed=1&hands=1&episodes=2#kuhn/watch", { before: KEEP_MEMORY, hurry: false });
  const tools = await page.context().newCDPSession(page);
  await page.panel.getByLabel("Speed").selectOption("flat out");
  const held = [];
  for (const count of counts) {
    await button(page.panel, "Play").click();
    while (Number(await page.panel.locator(".trial").innerText()) <= count) await page.waitForTimeout(100);
    await button(page.panel, "Pause").click();
    await page.waitForTimeout(300);
    await tools.send("HeapProfiler.collectGarbage");
    const { nodes, jsEventListeners: listeners } = await tools.send("Memory.getDOMCounters");
    const bytes = () => self.wasmMemory.buffer.byteLength;
    const heap = (await tools.send("Runtime.getHeapUsage")).usedSize;
    held.push({ nodes, listeners, heap, page: await page.evaluate(bytes), worker: await page.workers()[0].evaluate(bytes) });
  }
  delete site.tamper["worker.js"];
  return { page, held };
}
