// The WebAssembly module as a function, on the calling thread. It works in a worker and in Node.js.
import load from "#wasm/tilekern.js";

import type { GenerateCode } from "./codegen.ts";

export type Progress = (programsDone: number, programs: number) => void;

/**
 * JSON text to JSON text. It throws only when the module crashed, and must not be called again after that.
 * Only the stage "amdgcn" needs `generateCode`.
 */
export type Respond = (request: string, generateCode?: GenerateCode) => string;

export async function instantiate(module: WebAssembly.Module, onProgress?: Progress): Promise<Respond> {
  let generator: GenerateCode | undefined;
  const core = await new Promise<Awaited<ReturnType<typeof load>>>((resolve, reject) => {
    load({
      onProgress,
      generateCode,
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

  function write(text: string): [address: number, size: number] {
    const bytes = new TextEncoder().encode(`${text}\0`);
    const address = checked(core._malloc(bytes.length));
    core.HEAPU8.set(bytes, address);
    return [address, bytes.length - 1];
  }

  function read(address: number): string {
    return new TextDecoder().decode(core.HEAPU8.subarray(address, core.HEAPU8.indexOf(0, address)));
  }

  function generateCode(request: number): number {
    const { chip, ir } = JSON.parse(read(checked(request))) as { chip: string; ir: string };
    return generator ? write(JSON.stringify(generator(chip, ir)))[0] : 0;
  }

  return (request, chosenGenerator) => {
    generator = chosenGenerator;
    const [input, size] = write(request);
    const output = checked(core._tilekernRespond(input, size));
    const response = read(output);
    core._free(output);
    core._free(input);
    return response;
  };
}
