// Gets the AMD code generator's module from the site, or from the browser's cache.

/** codegen/status.json, which scripts/codegen_wasm.py writes. */
type Status =
  | { state: "ready"; file: string; bytes: number }
  | { state: "building"; step: string; done: number; total: number }
  | { state: "failed"; message: string }
  | { state: "absent" };

export interface LoadProgress {
  activity: "building" | "downloading";
  step?: string;
  /** Files or bytes. The total is 0 when it is not known. */
  done: number;
  total: number;
}

type OnProgress = (progress: LoadProgress) => void;

const pollMs = 1000;
const cacheName = "tilekern-codegen";

async function get(url: URL): Promise<Response> {
  // The module has its own cache, and the status must be fresh.
  const response = await fetch(url, { cache: "no-store" });
  if (!response.ok) {
    throw new Error(`${url.pathname} gave status ${response.status}`);
  }
  return response;
}

async function waitForBuild(folder: URL, onProgress: OnProgress): Promise<Status & { state: "ready" }> {
  for (;;) {
    const status = (await (await get(new URL("status.json", folder))).json()) as Status;
    if (status.state === "ready") {
      return status;
    }
    if (status.state !== "building") {
      throw new Error(
        status.state === "failed" ? status.message : "this site was built without it; ./dev play adds it",
      );
    }
    onProgress({ activity: "building", ...status });
    await new Promise((resolve) => setTimeout(resolve, pollMs));
  }
}

async function download(url: URL, total: number, onProgress: OnProgress): Promise<Blob> {
  let done = 0;
  onProgress({ activity: "downloading", done, total });
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      done += chunk.length;
      onProgress({ activity: "downloading", done, total });
      controller.enqueue(chunk);
    },
  });
  return new Response((await get(url)).body?.pipeThrough(counter)).blob();
}

/** Nothing where the browser allows no cache, as on plain http or in some private windows. */
async function openCache(): Promise<Cache | undefined> {
  return "caches" in globalThis ? caches.open(cacheName).catch(() => undefined) : undefined;
}

/** Keeps one version only. A file's name changes with its contents. */
async function keep(cache: Cache, url: URL, bytes: Blob): Promise<void> {
  await Promise.all((await cache.keys()).map((old) => cache.delete(old)));
  await cache.put(url, new Response(bytes));
}

/** Waits for a build that is under way. Rejects with a reason that can be shown. */
export async function loadCodeGenerator(onProgress: OnProgress): Promise<WebAssembly.Module> {
  const folder = new URL("codegen/", document.baseURI);
  const status = await waitForBuild(folder, onProgress);
  const url = new URL(status.file, folder);
  const cache = await openCache();
  const cached = await cache?.match(url);
  const bytes = cached ? await cached.blob() : await download(url, status.bytes, onProgress);
  const module = await WebAssembly.compile(await bytes.arrayBuffer());
  if (cache && !cached) {
    // A full disk only means another download next time.
    await keep(cache, url, bytes).catch(() => undefined);
  }
  return module;
}
