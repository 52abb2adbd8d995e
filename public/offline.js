// The service worker. The network always comes first, so that nobody is held to an old release; the
// copy is for when there is none.
const CACHE = `mage-site:${self.registration.scope}`;

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

// The page lists the site's files at each visit. They replace the copy all together, or not at all.
self.addEventListener("message", (event) => event.waitUntil(keep(event.data).catch(() => {})));

async function keep(files) {
  const urls = new Set(files.map((file) => new URL(file, self.registration.scope).href));
  const cache = await caches.open(CACHE);
  await cache.addAll([...urls].map((url) => new Request(url, { cache: "no-cache" })));
  for (const request of await cache.keys()) {
    if (!urls.has(request.url)) await cache.delete(request);
  }
}

self.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(self.registration.scope)) {
    event.respondWith(fetch(request).catch(() => copyOf(request.url)));
  }
});

async function copyOf(url) {
  const plain = url.replace(/[?#].*/, "").replace(/index\.html$/, "");
  const kept = await caches.match(plain, { cacheName: CACHE, ignoreVary: true });
  // A new response has no URL of its own, so a worker still finds its query in `location`.
  return kept ? new Response(kept.body, kept) : Response.error();
}
