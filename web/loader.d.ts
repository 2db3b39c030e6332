// What Emscripten writes to build/wasm/, under the names that package.json gives it.

declare module "#wasm/tilekern.js" {
  interface Options {
    instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): void;
    onProgress?: (done: number, total: number) => void;
    generateCode(request: number): number;
  }
  interface Exports {
    /** Replaced whenever memory grows. */
    readonly HEAPU8: Uint8Array;
    _malloc(size: number): number;
    _free(address: number): void;
    _tilekernRespond(request: number, size: number): number;
  }
  export default function load(options: Options): Promise<Exports>;
}
