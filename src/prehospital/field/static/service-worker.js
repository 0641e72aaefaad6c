// prehospital-sha256:
// Serves the page from the cache first, since a weak signal is slower than none. A new page has a new version.
const FAMILY = "prehospital " + registration.scope + " ";
const CACHE = FAMILY + "$version";
const FILES = ["./", "index.html", "manifest.webmanifest", "icon.svg"];

addEventListener("install", (event) => {
  const fresh = FILES.map((file) => new Request(file, { cache: "reload" }));
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(fresh)).then(() => skipWaiting()));
});

addEventListener("activate", (event) => {
  const dropOld = (names) => names.filter((name) => name.startsWith(FAMILY) && name !== CACHE).map((name) => caches.delete(name));
  event.waitUntil(caches.keys().then((names) => Promise.all(dropOld(names))).then(() => clients.claim()));
});

addEventListener("fetch", (event) => {
  const cached = caches.match(event.request, { cacheName: CACHE, ignoreSearch: true });
  event.respondWith(cached.then((response) => response ?? fetch(event.request)));
});
