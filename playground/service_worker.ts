// Keeps a copy of the site, so that the playground works offline after one visit. vite.config.ts supplies `site`.
declare const site: { version: string; files: string[] };

// TypeScript cannot load a worker's types beside the page's, so these are the parts in use.
interface WorkerEvent {
  request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}
const scope = self as unknown as {
  registration: { scope: string };
  clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: "install" | "activate" | "fetch", listener: (event: WorkerEvent) => void): void;
};

const folder = scope.registration.scope;
// Several playgrounds may share an origin, and so its caches.
const cachePrefix = `tilekern ${folder} `;
const cacheName = cachePrefix + site.version;

async function keepSite(): Promise<void> {
  const requests = site.files.map((file) => new Request(folder + file, { cache: "no-cache" }));
  await (await caches.open(cacheName)).addAll(requests);
  await scope.skipWaiting();
}

async function dropOldCopies(): Promise<void> {
  const old = (await caches.keys()).filter((name) => name.startsWith(cachePrefix) && name !== cacheName);
  await Promise.all(old.map((name) => caches.delete(name)));
  await scope.clients.claim();
}

async function keptCopy(file: string): Promise<Response | undefined> {
  const kept = await caches.match(folder + file, { cacheName, ignoreVary: true });
  // A host may redirect index.html to its folder, and a page cannot be opened from a redirected response.
  return kept?.redirected ? new Response(kept.body, kept) : kept;
}

/** For a file whose name stays when its contents change. */
async function freshOrKept(request: Request, file: string): Promise<Response> {
  try {
    const response = await fetch(request);
    if (response.ok && !site.files.includes(file)) {
      await (await caches.open(cacheName)).put(folder + file, response.clone());
    }
    return response;
  } catch {
    return (await keptCopy(file)) ?? Response.error();
  }
}

scope.addEventListener("install", (event) => event.waitUntil(keepSite()));
scope.addEventListener("activate", (event) => event.waitUntil(dropOldCopies()));
scope.addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method !== "GET" || !request.url.startsWith(folder)) {
    return;
  }
  const file = request.url.slice(folder.length).replace(/[?#].*/, "") || "index.html";
  if (file === "index.html" || file === "codegen/status.json") {
    event.respondWith(freshOrKept(request, file));
  } else if (site.files.includes(file)) {
    event.respondWith(keptCopy(file).then((kept) => kept ?? fetch(request)));
  }
});
