// Opens Firefox or WebKit through its own WebDriver. Playwright drives only its own builds of them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const BROWSERS = {
  firefox: { driver: "geckodriver", capabilities: { "moz:firefoxOptions": { args: ["-headless"], prefs: { "network.proxy.type": 0 } } } },
  webkit: { driver: "WebKitWebDriver", capabilities: {} },
};
const PATIENCE_MS = Number(process.env.MAGE_TEST_TIMEOUT ?? 120_000);

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Calls `probe` until it gives something, and gives that. */
async function poll(probe, what) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(50)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`timed out waiting for ${what}`);
}

export async function openBrowser(name) {
  const [{ driver, capabilities }, port] = [BROWSERS[name], await freePort()];
  const child = spawn(driver, [`--port=${port}`], { stdio: "ignore" });
  process.on("exit", () => child.kill());
  await once(child, "spawn");
  const call = async (method, path, body) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${name}, ${path}: ${value.error}: ${value.message}`);
    return value;
  };
  await poll(() => call("GET", "/status").catch(() => null), driver);
  const alwaysMatch = { ...capabilities, timeouts: { script: PATIENCE_MS } };
  const { sessionId } = await call("POST", "/session", { capabilities: { alwaysMatch } });
  const post = (path, body = {}) => call("POST", `/session/${sessionId}${path}`, body);

  const evaluate = (expression) => post("/execute/sync", { script: `return ${expression}`, args: [] });
  const matches = (selector, text) =>
    `[...document.querySelectorAll(${JSON.stringify(selector)})].filter((it) => it.getClientRects().length && ${text}.test(it.textContent))`;
  /** Waits for a shown element with this selector and text. */
  const find = (selector, text = /^/) => poll(() => evaluate(`${matches(selector, text)}[0]`), `${selector} ${text}`);
  return {
    evaluate,
    find,
    until: (expression) => poll(() => evaluate(expression), expression),
    goto: (url) => post("/url", { url }),
    click: async (selector, text) => post(`/element/${Object.values(await find(selector, text))[0]}/click`),
    texts: (selector) => evaluate(`${matches(selector, /^/)}.map((it) => it.textContent)`),
    close: () => call("DELETE", `/session/${sessionId}`).finally(() => child.kill()),
  };
}
