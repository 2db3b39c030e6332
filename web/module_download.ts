// Gets the compiler's WebAssembly module, once for all workers.
import wasmUrl from "#wasm/tilekern.wasm?url";

let source = (): Promise<Response> => fetch(wasmUrl);
let download: Promise<WebAssembly.Module> | undefined;

/** For a page that carries the module with it. Call it before the first use. */
export function setModuleSource(chosen: () => Promise<Response>): void {
  source = chosen;
}

export async function fetchModule(): Promise<Response> {
  const response = await source();
  if (!response.ok) {
    throw new Error(`${response.url} gave status ${response.status}`);
  }
  return response;
}

async function compile(): Promise<WebAssembly.Module> {
  const response = await fetchModule();
  // Compiling during the download needs the right type, which not every server sends.
  return response.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** A failed download is tried again by the next call. */
export function loadModule(): Promise<WebAssembly.Module> {
  download ??= compile().catch((error: unknown) => {
    download = undefined;
    throw error;
  });
  return download;
}
