// Runs the module off the page's thread. web/core.ts starts it and sends one request at a time.
import { codeGenerator, type GenerateCode } from "./codegen.ts";
import { instantiate, type Respond } from "./module.ts";

export interface WorkerRequest {
  module: WebAssembly.Module;
  codegen: WebAssembly.Module | undefined;
  request: string;
}

export type WorkerReply =
  | { type: "response"; response: string }
  | { type: "progress"; done: number; total: number }
  | { type: "crash"; message: string };

const progressIntervalMs = 50;

let respond: Respond | undefined;
let generateCode: GenerateCode | undefined;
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
    generateCode ??= data.codegen && codeGenerator(data.codegen);
    reply({ type: "response", response: respond(data.request, generateCode) });
  } catch (error) {
    reply({ type: "crash", message: error instanceof Error ? error.message : String(error) });
  }
};
