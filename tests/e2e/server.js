// Serves dist/ under a sub-path, as a static host would.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BASE = "/some/sub-path/";
const TYPES = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};
const POLICY = readFileSync(join(ROOT, "public/policy.txt"), "utf8").trim();

export async function serveSite() {
  const site = {
    /** The files asked for since the last visit began. A HEAD request is not listed. */
    requests: [],
    /** For a file's name, a function from its bytes to those that are sent, or to null for a 404. */
    tamper: {},
    /** Other folders, by the names under which they are served. */
    mounts: {},
    /** Whether the content security policy is sent as a header too, which binds the workers. */
    policy: true,
    /** A function that answers every request in the server's place. */
    fault: null,
  };
  const server = createServer(async (request, response) => {
    if (site.fault) return site.fault(response);
    const { pathname } = new URL(request.url, "http://localhost");
    const name = pathname.slice(BASE.length) || "index.html";
    if (request.method === "GET") site.requests.push(name);
    const [first, ...rest] = name.split("/");
    const path = site.mounts[first] ? join(site.mounts[first], ...rest) : join(ROOT, "dist", name);
    const stored = pathname.startsWith(BASE) && (await readFile(path).catch(() => null));
    const bytes = stored && (await (site.tamper[name] ?? ((same) => same))(stored));
    if (site.policy) response.setHeader("content-security-policy", POLICY);
    if (bytes && site.mounts[first]) response.setHeader("etag", `"${createHash("sha256").update(bytes).digest("hex")}"`);
    response.writeHead(bytes ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "application/octet-stream" });
    response.end(bytes || "");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  site.url = `http://127.0.0.1:${server.address().port}${BASE}`;
  site.unplug = () => {
    server.close();
    server.closeAllConnections();
  };
  return site;
}
