// The AMD code generator's WebAssembly module as a function.
// compiler/targets/amd/codegen/interface.h is the other side.

export interface GeneratedCode {
  succeeded: boolean;
  /** AMDGCN assembly, or else LLVM's reason. */
  output: string;
  generator: string;
}

/** Never throws. */
export type GenerateCode = (chip: string, ir: string) => GeneratedCode;

interface Exports {
  memory: WebAssembly.Memory;
  _initialize(): void;
  malloc(size: number): number;
  free(address: number): void;
  tkCodegenCompile(chip: number, ir: number, size: number): number;
  tkCodegenOutput(): number;
  tkCodegenOutputSize(): number;
  tkCodegenVersion(): number;
}

/** WASI's error number for a call that is not supported. Emscripten's own system calls give it negated. */
const notSupported = 52;

/** LLVM gets a system with no files and no environment, where whatever it prints is dropped. */
function systemCalls(module: WebAssembly.Module, memory: () => DataView): WebAssembly.Imports {
  const store = (address: number, value: number): number => {
    memory().setUint32(address, value, true);
    return 0;
  };
  const known: Record<string, (...words: number[]) => number> = {
    environ_sizes_get: (count = 0, bytes = 0) => store(count, 0) + store(bytes, 0),
    environ_get: () => 0,
    clock_time_get: (...[, , time = 0]) => store(time, 0) + store(time + 4, 0),
    fd_write: (...[, pieces = 0, count = 0, written = 0]) => {
      const sizes = Array.from({ length: count }, (_, piece) => memory().getUint32(pieces + 8 * piece + 4, true));
      return store(
        written,
        sizes.reduce((sum, size) => sum + size, 0),
      );
    },
    proc_exit: () => {
      throw new Error("it tried to exit");
    },
  };
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name } of WebAssembly.Module.imports(module)) {
    (imports[group] ??= {})[name] = known[name] ?? (() => (group === "env" ? -notSupported : notSupported));
  }
  return imports;
}

class Instance {
  private readonly exports: Exports;

  constructor(module: WebAssembly.Module) {
    const imports = systemCalls(module, () => new DataView(this.exports.memory.buffer));
    this.exports = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
    this.exports._initialize();
  }

  /** Throws when LLVM crashes or meets a fatal error. */
  compile(chip: string, ir: string): boolean {
    const bytes = new TextEncoder().encode(`${chip}\0${ir}`);
    const address = this.exports.malloc(bytes.length);
    if (address === 0) {
      throw new Error("out of memory");
    }
    this.memory().set(bytes, address);
    const irStart = bytes.indexOf(0) + 1;
    const succeeded = this.exports.tkCodegenCompile(address, address + irStart, bytes.length - irStart);
    this.exports.free(address);
    return succeeded !== 0;
  }

  output(): string {
    const start = this.exports.tkCodegenOutput();
    return this.text(start, start + this.exports.tkCodegenOutputSize());
  }

  version(): string {
    const start = this.exports.tkCodegenVersion();
    return this.text(start, this.memory().indexOf(0, start));
  }

  private memory(): Uint8Array {
    return new Uint8Array(this.exports.memory.buffer);
  }

  private text(start: number, end: number): string {
    return new TextDecoder().decode(this.memory().subarray(start, end));
  }
}

/** Browsers allow the instances that this makes only in a worker. After a crash, the next call gets a new one. */
export function codeGenerator(module: WebAssembly.Module): GenerateCode {
  let instance: Instance | undefined;
  return (chip, ir) => {
    try {
      instance ??= new Instance(module);
      return { succeeded: instance.compile(chip, ir), output: instance.output(), generator: instance.version() };
    } catch (error) {
      // A trap leaves LLVM's reason in the output. Anything else, such as a full stack, is the engine's to explain.
      const trapped = error instanceof WebAssembly.RuntimeError ? instance : undefined;
      instance = undefined;
      return { succeeded: false, output: trapped?.output() ?? String(error), generator: trapped?.version() ?? "LLVM" };
    }
  };
}
