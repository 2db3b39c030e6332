// Runs the module off the page's thread. web/core.ts starts it and sends one request at a time.
import { instantiate, type Respond } from "./module.ts";

export interface WorkerRequest {
  module: WebAssembly.Module;
  request: string;
}

export type WorkerReply =
  | { type: "response"; response: string }
  | { type: "progress"; done: number; total: number }
  | { type: "crash"; message: string };

const progressIntervalMs = 50;

let respond: Respond | undefined;
let lastProgress = 0;

function reply(message: WorkerReply): void {
  self.postMessage(message);
}

function onProgress(done: number, total: number): void {
  if (performance.now() - lastProgress >= progressIntervalMs) {
    lastProgress = performance.now();
    reply({ type: "progress", done, total });
  }
}

self.onmessage = async ({ data }: MessageEvent<WorkerRequest>) => {
  try {
    respond ??= await instantiate(data.module, onProgress);
    reply({ type: "response", response: respond(data.request) });
  } catch (error) {
    reply({ type: "crash", message: error instanceof Error ? error.message : String(error) });
  }
};
