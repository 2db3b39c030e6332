// Compiles as the user types. Only the newest task matters.

/** A task that has taken this long is shown as busy, and is stopped when a newer one is waiting. */
const patienceMs = 400;
/** One that has taken this long has run away. */
export const deadlineMs = 30_000;

export type Task<Result> = (signal: AbortSignal) => Promise<Result>;

export interface TaskListener<Result> {
  onBusy(): void;
  onResult(result: Result): void;
}

export class LiveCompiler<Result> {
  private readonly listener: TaskListener<Result>;
  private waiting: Task<Result> | undefined;
  private running: { stop: AbortController; slow: boolean } | undefined;

  constructor(listener: TaskListener<Result>) {
    this.listener = listener;
  }

  start(task: Task<Result>): void {
    this.waiting = task;
    if (!this.running) {
      void this.drain().finally(() => (this.running = undefined));
    } else if (this.running.slow) {
      this.running.stop.abort();
    }
  }

  private async drain(): Promise<void> {
    while (this.waiting) {
      const task = this.waiting;
      this.waiting = undefined;
      const running = (this.running = { stop: new AbortController(), slow: false as boolean });
      const patience = setTimeout(() => {
        running.slow = true;
        this.listener.onBusy();
        if (this.waiting) {
          running.stop.abort();
        }
      }, patienceMs);
      const deadline = setTimeout(() => running.stop.abort(), deadlineMs);
      const result = await task(running.stop.signal);
      clearTimeout(patience);
      clearTimeout(deadline);
      if (!this.waiting) {
        this.listener.onResult(result);
      }
    }
  }
}
