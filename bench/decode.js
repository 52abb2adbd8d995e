// Times greedy decoding in Chromium. The site's own worker and onnxruntime-web take turns.
import { join } from "node:path";

import { COUNT_DISPATCHES } from "../tests/e2e/workers.js";
import { openSite, ROOT } from "../tests/e2e/site.js";

/** The tokens decoded in each sequence. WebGPU gets fewer, because a software adapter is slow. */
const LENGTHS = { cpu: 64, webgpu: 16 };
const GRAPHS = { cpu: ["float-grouped", "float-plain", "int8-grouped", "int8-plain"], webgpu: ["float-grouped", "float-plain"] };

/** Reports, for each batch size and side, the tokens per second in each round and the share of tokens that match ours. */
export async function decode(device, graphs, rounds) {
  const site = await openSite({ webgpu: device === "webgpu" });
  site.policy = false;
  site.mounts = { bench: join(ROOT, "bench"), graphs, ort: join(ROOT, "bench/node_modules/onnxruntime-web/dist") };
  for (const script of ["worker.js", "bench/onnx-worker.js"]) site.tamper[script] = (code) => COUNT_DISPATCHES + code;
  const page = await site.bare();
  const urls = { ours: `worker.js?device=${device}` };
  for (const graph of GRAPHS[device]) urls[graph] = `bench/onnx-worker.js?device=${device}&graph=${graph}`;
  for (const [name, url] of Object.entries(urls)) await page.start(name, url, "models/kuhn/tutored");

  const [report, length] = [{}, LENGTHS[device]];
  for (const batch of [1, 64]) {
    // Tokens above 256 are phrases. No two sequences begin alike, so our token tree saves nothing.
    const firsts = Array.from({ length: batch }, (_, row) => 300 + row);
    const calls = device === "cpu" && batch === 1 ? 16 : 1;
    const sides = (report[batch] = {});
    for (let round = -1; round < rounds; round++) {
      for (const name of Object.keys(urls)) {
        if (sides[name]?.failure) continue;
        const { tokens, seconds, dispatches, failure } = await page.decode(name, firsts, length, calls);
        // The first round warms up.
        if (round < 0) sides[name] = failure ? { failure } : { tokens, speeds: [], dispatches: dispatches / length };
        else sides[name].speeds.push((calls * batch * length) / seconds);
      }
    }
    const { tokens: ours, failure } = sides.ours;
    if (failure) throw new Error(failure);
    for (const side of Object.values(sides).filter((side) => side.tokens)) {
      side.agreement = side.tokens.filter((token, at) => token === ours[at]).length / ours.length;
      delete side.tokens;
    }
  }
  const adapter = await page.evaluate(async () => (await navigator.gpu?.requestAdapter())?.info.architecture);
  await site.close();
  return { batches: report, adapter };
}
