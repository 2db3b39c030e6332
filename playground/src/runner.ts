// The Run and Stop buttons: one run at a time, in this tab or through the agent.
import { callAgent, type Pairing } from "../../web/agent.ts";
import { Core } from "../../web/core.ts";
import type { Diagnostic, Response, Subject } from "../../web/protocol.ts";
import { byId } from "./dom.ts";
import { askForPairing, currentPairing } from "./pairing.ts";
import { ResultsPane } from "./results_pane.ts";

/** Gives nothing when it has dealt with the results pane itself. */
type Job = (subject: Subject, signal: AbortSignal) => Promise<Response<"run"> | undefined>;

export interface RunnerHost {
  subject(): Subject;
  /** A run of the program that is still in the editor failed at a place in its source. */
  onFault(error: Diagnostic): void;
}

export class Runner {
  private readonly host: RunnerHost;
  private readonly results = new ResultsPane();
  // Its own worker, so that typing still compiles during a run.
  private readonly core = new Core();
  private readonly cpuButton = byId("run-cpu", "button");
  private readonly gpuButton = byId("run-gpu", "button");
  private readonly stopButton = byId("stop", "button");
  private stop: AbortController | undefined;
  private started = 0;
  private changedSinceStart = false;

  constructor(host: RunnerHost) {
    this.host = host;
    this.cpuButton.addEventListener("click", () => void this.start((...job) => this.inThisTab(...job)));
    this.gpuButton.addEventListener("click", () => void this.start((...job) => this.onGpu(...job)));
    this.stopButton.addEventListener("click", () => this.stop?.abort());
    addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        this.cpuButton.click();
      }
    });
  }

  programChanged(): void {
    this.changedSinceStart = true;
    this.results.markStale();
  }

  /** Another program has taken the editor's place. */
  reset(): void {
    this.stop?.abort();
    this.setRunning(undefined);
    this.results.hide();
  }

  private setRunning(stop: AbortController | undefined): void {
    this.stop = stop;
    this.cpuButton.disabled = this.gpuButton.disabled = stop !== undefined;
    this.stopButton.hidden = stop === undefined;
  }

  private async start(job: Job): Promise<void> {
    const stop = new AbortController();
    this.setRunning(stop);
    this.changedSinceStart = false;
    const response = await job(this.host.subject(), stop.signal);
    if (this.stop !== stop) {
      return;
    }
    this.setRunning(undefined);
    if (response) {
      this.results.showResponse(response, performance.now() - this.started);
      if (this.changedSinceStart) {
        this.results.markStale();
      } else if (!response.ok && response.error.location) {
        this.host.onFault(response.error);
      }
    }
  }

  private begin(where: string): void {
    this.started = performance.now();
    this.results.showRunning(where);
  }

  private async inThisTab(subject: Subject, signal: AbortSignal): Promise<Response<"run">> {
    const where = "In this tab";
    this.begin(where);
    const onProgress = (done: number, total: number): void => this.results.showRunning(where, done, total);
    const response = await this.core.call({ op: "run", ...subject, device: "cpu" }, { signal, onProgress });
    this.core.release();
    return response;
  }

  private onAgent(pairing: Pairing, device: string, subject: Subject, signal: AbortSignal): Promise<Response<"run">> {
    this.begin(`On the agent's ${device}`);
    return callAgent(pairing, { op: "run", ...subject, device }, { signal });
  }

  private async onGpu(subject: Subject, signal: AbortSignal): Promise<Response<"run"> | undefined> {
    let pairing = currentPairing() ?? (await askForPairing("A page reaches a GPU through a small local agent."));
    while (pairing) {
      this.begin("Looking for a GPU");
      const found = await callAgent(pairing, { op: "devices" }, { signal });
      if (found.ok) {
        const agent = pairing;
        const gpu = found.devices.find((device) => device.gpu);
        if (gpu) {
          return this.onAgent(agent, gpu.name, subject, signal);
        }
        this.results.showNoGpu(
          found.gpu_problem,
          () => void this.start((...job) => this.onAgent(agent, "cpu", ...job)),
        );
        return undefined;
      }
      if (found.error.kind !== "unpaired") {
        return found;
      }
      this.results.hide();
      pairing = await askForPairing(found.error.message);
    }
    return undefined;
  }
}
