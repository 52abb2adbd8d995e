// Starts one of the four workers. Trunk's own loader assumes that the site is at a known path, and
// says nothing when the code does not arrive.
const query = new URLSearchParams(location.search);
const name = `worker-${["games", "webgpu", "train"].find((kind) => kind === query.get("device")) ?? "cpu"}`;
// The build id keeps a cached worker of another release from meeting this page.
const version = `?build=${encodeURIComponent(query.get("build"))}`;

/** How long the download of the worker's code may go without a byte. */
const STALL_MS = 30_000;

async function download() {
  const alarm = () => setTimeout(() => reportError(new Error("the download of its code stalled")), STALL_MS);
  const inTime = (promise, timer = alarm()) => promise.finally(() => clearTimeout(timer));
  const response = await inTime(fetch(`${name}_bg.wasm${version}`));
  const reader = response.clone().body.getReader();
  while (!(await inTime(reader.read())).done);
  return response;
}

importScripts(`${name}.js${version}`);
const start = () => wasm_bindgen({ module_or_path: download() }).catch(reportError);
// A worker that the browser kills sends no event. The page learns of it when this lock comes free.
const held = query.has("lock") && navigator.locks?.request(query.get("lock"), () => new Promise(start));
held ? held.catch(start) : start();
