// Loading a model by its name on Hugging Face. The browser's look-ups of the hub and of its file store lead to a
// server on this machine, which redirects as the hub does.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, test } from "node:test";

import { button } from "./checks.js";
import { scratch } from "./command.js";
import { ROOT, openSite, playEpisode } from "./site.js";

const [key, cert] = ["key.pem", "cert.pem"].map(scratch);
execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=hub.test", "-keyout", key, "-out", cert], { stdio: "ignore" });

const served = [];
const hub = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (request, response) => {
  const { host, pathname } = new URL(request.url, `https://${request.headers.host}`);
  const send = (status, headers, body) =>
    response.writeHead(status, { "access-control-allow-origin": "*", "access-control-expose-headers": "etag", ...headers }).end(body);
  const [, repository, name] = pathname.match(/^\/(.*)\/resolve\/main\/(.*)/) ?? [, , pathname.split("/").at(-1)];
  const path = join(ROOT, "samples/chat", name);
  if (repository === "someone/old-name") return send(307, { location: `/someone/chat/resolve/main/${name}` });
  // The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
  if (repository && repository !== "someone/chat") return send(401);
  if (!existsSync(path)) return send(404);
  if (repository && name.endsWith(".safetensors")) return send(302, { location: `https://store.hub.test/${name}?signature=${served.length}` });
  if (repository) return send(307, { location: `/api/resolve-cache/models/${repository}/0123abc/${name}?etag=1` });
  served.push(`${request.method} ${host} ${name}`);
  send(200, { etag: `"${name}"` }, readFileSync(path));
});
await new Promise((resolve) => hub.listen(0, "127.0.0.1", resolve));
const rules = ["huggingface.co", "store.hub.test"].map((host) => `MAP ${host} 127.0.0.1:${hub.address().port}`);
const site = await openSite({ flags: [`--host-resolver-rules=${rules.join()}`, "--no-proxy-server"] });
after(() => site.close().then(() => hub.close()));

test("a name is loaded through the hub's redirects, and its weights are kept", async () => {
  const page = await site.visit("?seed=1&hands=1&episodes=2#kuhn/play", { ignoreHTTPSErrors: true });
  await page.getByText("Bring your own model").click();
  const load = async (name) => {
    await page.getByLabel("Address, or name on Hugging Face").fill(name);
    await button(page, "Load").click();
  };
  await load("someone/missing");
  assert.match(await page.locator(".own").getByRole("alert").innerText(), /answered 401\. Check the name.*private or gated/);

  const downloads = () => served.filter((line) => line.startsWith("GET store.hub.test")).length;
  for (const [name, expected] of [["someone/chat", 2], [" https://huggingface.co/someone/chat/tree/main ", 2], ["someone/old-name", 4]]) {
    await load(name);
    await page.getByText("is in the agent’s seat").waitFor();
    assert.equal(downloads(), expected);
  }
  assert.equal(await playEpisode(page), "Start episode 2");
});
