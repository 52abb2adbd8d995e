// Measures download size, memory and decoding speed in Chromium for `cargo xtask bench`, and prints JSON.
// Usage: browser.js GRAPHS, where GRAPHS is the folder that onnx_peer.py wrote.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { button } from "../tests/e2e/checks.js";
import { ROOT, openSite } from "../tests/e2e/site.js";
import { bytesToPlay, gzipped, heldAfter } from "../tests/e2e/weight.js";
import { decode } from "./decode.js";

const sum = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

/** The gzipped bytes before the first move: ours, and onnxruntime-web's runtime with the same model. */
async function bytes(site) {
  const files = await bytesToPlay(site);
  const model = sum(Object.entries(files).map(([name, bytes]) => (name.startsWith("models/") ? bytes : 0)));
  const runtime = ["ort.wasm.min.mjs", "ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"];
  const peer = sum(runtime.map((name) => gzipped(join(ROOT, "bench/node_modules/onnxruntime-web/dist", name))));
  return { ours: sum(Object.values(files)), peer: peer + model };
}

/** The peak memory of the tab's process, including its workers and Chromium's own code. It is null except on Linux. */
async function peak(page) {
  if (process.platform !== "linux") return null;
  const { processInfo } = await (await page.context().browser().newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const most = ({ id }) => 1024 * readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1];
  return Math.max(...processInfo.filter(({ type }) => type === "renderer").map(most));
}

async function memory(site) {
  const peaks = { "an empty page": await peak(await site.bare()) };
  const { page } = await heldAfter(site, [1000]);
  peaks["after 1,000 meta-episodes in Watch"] = await peak(page);
  const trainer = await site.visit("#kuhn/train");
  await button(trainer.panel, "Train").first().click();
  await trainer.getByText(/^2\d of 200 updates/).waitFor();
  peaks["after 20 updates in Train"] = await peak(trainer);
  return Object.entries(peaks);
}

const site = await openSite();
const report = { bytes: await bytes(site), memory: await memory(site) };
await site.close();
report.cpu = await decode("cpu", process.argv[2], 5);
report.webgpu = await decode("webgpu", process.argv[2], 3);
console.log(JSON.stringify(report));
