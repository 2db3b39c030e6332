// The compiler in a worker, behind a typed call.
import { loadModule } from "./module_download.ts";
import { type CallOptions, failure, type Op, type Request, type Response, stopped } from "./protocol.ts";
import type { WorkerReply, WorkerRequest } from "./worker.ts";
// Inline, so that a worker starts without the network, and in a page that was saved as one file.
import CoreWorker from "./worker.ts?worker&inline";

function crashed<O extends Op>(message: string): Response<O> {
  // The engine's own call stack is smaller than a native one. Chromium and Safari say the first, Firefox the second.
  if (/call stack|too much recursion/.test(message)) {
    return failure("limit", "the program nests too deeply for the browser's stack", "tkc and tkrun have a larger one");
  }
  return failure("internal", `the compiler crashed: ${message}`, "this is a bug in Tilekern; it has been restarted");
}

/** Calls take turns and never reject. After a crash or a stop, the next call gets a new worker. */
export class Core {
  /** The AMD code generator, from web/codegen_download.ts. Only the stage "amdgcn" needs it. */
  codegen: WebAssembly.Module | undefined;

  private worker: Worker | undefined;
  private lastCall: Promise<unknown> = Promise.resolve();

  call<O extends Op>(request: Request<O>, options: CallOptions = {}): Promise<Response<O>> {
    const response = this.lastCall.then(() => this.send(request, options));
    this.lastCall = response;
    return response;
  }

  /** Gives the worker's memory back once the calls made so far are done. WebAssembly memory never shrinks. */
  release(): void {
    this.lastCall = this.lastCall.then(() => this.terminate());
  }

  private terminate(): void {
    this.worker?.terminate();
    this.worker = undefined;
  }

  private async send<O extends Op>(
    request: Request<O> & { crashed?: string },
    { signal, onProgress }: CallOptions,
  ): Promise<Response<O>> {
    let module: WebAssembly.Module;
    try {
      module = await loadModule();
    } catch (error) {
      return failure("unavailable", `the compiler could not be loaded: ${String(error)}`);
    }
    if (signal?.aborted) {
      return stopped();
    }
    const worker = (this.worker ??= new CoreWorker());
    return new Promise((resolve) => {
      const finish = (response: Response<O> | Promise<Response<O>>): void => {
        signal?.removeEventListener("abort", stop);
        resolve(response);
      };
      const abandon = (response: Response<O>): void => {
        this.terminate();
        finish(response);
      };
      const stop = (): void => abandon(stopped());
      signal?.addEventListener("abort", stop);
      worker.onerror = () => abandon(failure("unavailable", "the compiler's worker could not be started"));
      worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => {
        if (data.type === "progress") {
          onProgress?.(data.done, data.total);
        } else if (data.type === "response") {
          finish(JSON.parse(data.response) as Response<O>);
        } else {
          this.terminate();
          const response = crashed<O>(data.message);
          // A new worker makes the link that reproduces it.
          const wantsLink = !response.ok && response.error.kind === "internal" && request.crashed === undefined;
          finish(wantsLink ? this.send<O>({ ...request, crashed: response.error.message }, {}) : response);
        }
      };
      worker.postMessage({ module, codegen: this.codegen, request: JSON.stringify(request) } satisfies WorkerRequest);
    });
  }
}
