// The WebAssembly module as a function, on the calling thread. It works in a worker and in Node.js.
import load from "#wasm/tilekern.js";

export type Progress = (programsDone: number, programs: number) => void;

/** JSON text to JSON text. It throws only when the module crashed, and must not be called again after that. */
export type Respond = (request: string) => string;

export async function instantiate(module: WebAssembly.Module, onProgress?: Progress): Promise<Respond> {
  const core = await new Promise<Awaited<ReturnType<typeof load>>>((resolve, reject) => {
    load({
      onProgress,
      instantiateWasm: (imports, done) => void WebAssembly.instantiate(module, imports).then(done, reject),
    }).then(resolve, reject);
  });

  function checked(address: number): number {
    if (address === 0) {
      throw new Error("out of memory");
    }
    // Addresses past 2 GiB arrive negative.
    return address >>> 0;
  }

  return (request) => {
    const bytes = new TextEncoder().encode(request);
    const input = checked(core._malloc(bytes.length + 1));
    core.HEAPU8.set(bytes, input);
    const output = checked(core._tilekernRespond(input, bytes.length));
    const response = new TextDecoder().decode(core.HEAPU8.subarray(output, core.HEAPU8.indexOf(0, output)));
    core._free(output);
    core._free(input);
    return response;
  };
}
