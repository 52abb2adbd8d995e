// The service worker. The network comes first, so that nobody is held to an old release. The copy is for when
// the network is gone, stalls or answers with a server error.
const CACHE = `mage-site:${self.registration.scope}`;
/** How long a file that has a copy may go without a byte. */
const PATIENCE_MS = 4000;
/** After one stall, the copy comes first for this long, so that each file does not wait in turn. */
const DISTRUST_MS = 30_000;
let stalledAt = -Infinity;

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

// At each visit the page lists the site's files, in groups that only work together, such as a model's. Each
// group replaces its copy whole or not at all, and one that fails does not stop the others.
self.addEventListener("message", (event) => event.waitUntil(keep(event.data)));

async function keep(list) {
  const groups = list.map((files) => [...new Set([files].flat().map((file) => new URL(file, self.registration.scope).href))]);
  const cache = await caches.open(CACHE);
  const [page] = await Promise.allSettled(groups.map((urls) => cache.addAll(urls.map((url) => new Request(url, { cache: "no-cache" })))));
  // The first group is the page itself. Until that is replaced, its old files are still needed.
  for (const request of page.status === "fulfilled" ? await cache.keys() : []) {
    if (!groups.flat().includes(request.url)) await cache.delete(request);
  }
}

self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(self.registration.scope)) event.respondWith(answer(request));
});

async function answer(request) {
  const plain = request.url.replace(/[?#].*/, "").replace(/index\.html$/, "");
  const kept = await caches.match(plain, { cacheName: CACHE, ignoreVary: true });
  if (!kept) return fetch(request);
  const fresh = Date.now() - stalledAt > DISTRUST_MS && (await arriveWhole(request).catch(() => null));
  // A new response has no URL of its own, so a worker still finds its query in `location`.
  return fresh || new Response(kept.body, kept);
}

/** Gives the response once all of it has arrived, or null for a server error. It fails if the network stalls. */
async function arriveWhole(request) {
  const inTime = (promise) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject((stalledAt = Date.now())), PATIENCE_MS);
      promise.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  const response = await inTime(fetch(request));
  if (response.status >= 500) return null;
  const reader = response.clone().body?.getReader();
  while (reader && !(await inTime(reader.read())).done);
  return response;
}
