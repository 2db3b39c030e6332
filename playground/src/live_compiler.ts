// Compiles as the user types. Only the newest request matters.
import type { Core } from "../../web/core.ts";
import type { Request, Response } from "../../web/protocol.ts";

/** A compile that has taken this long is shown as busy, and is stopped when a newer one is waiting. */
const patienceMs = 400;

export interface CompileListener {
  onBusy(): void;
  onResult(response: Response<"compile">, milliseconds: number): void;
}

export class LiveCompiler {
  private readonly core: Core;
  private readonly listener: CompileListener;
  private waiting: Request<"compile"> | undefined;
  private running: { stop: AbortController; slow: boolean } | undefined;

  constructor(core: Core, listener: CompileListener) {
    this.core = core;
    this.listener = listener;
  }

  compile(request: Request<"compile">): void {
    this.waiting = request;
    if (!this.running) {
      void this.drain();
    } else if (this.running.slow) {
      this.running.stop.abort();
    }
  }

  private async drain(): Promise<void> {
    while (this.waiting) {
      const request = this.waiting;
      this.waiting = undefined;
      const running = (this.running = { stop: new AbortController(), slow: false as boolean });
      const timer = setTimeout(() => {
        running.slow = true;
        this.listener.onBusy();
        if (this.waiting) {
          running.stop.abort();
        }
      }, patienceMs);
      const start = performance.now();
      const response = await this.core.call(request, { signal: running.stop.signal });
      clearTimeout(timer);
      if (!this.waiting) {
        this.listener.onResult(response, performance.now() - start);
      }
    }
    this.running = undefined;
  }
}
