// Loads the AMD code generator when it is first needed, and says how that is going.
import { loadCodeGenerator, type LoadProgress } from "../../../web/codegen_download.ts";
import { byId } from "../dom.ts";

function describe({ activity, step, done, total }: LoadProgress): string {
  if (activity === "downloading") {
    return `Downloading the AMD code generator: ${Math.floor((100 * done) / total)}%.`;
  }
  return `Building the AMD code generator, once: ${step ?? ""}${total > 0 ? `, ${done} of ${total} files` : ""}.`;
}

export class CodegenNotice {
  private readonly notice = byId("codegen-notice", "div");
  private readonly text = byId("codegen-text", "span");
  private readonly bar = byId("codegen-progress", "progress");
  private readonly retry = byId("codegen-retry", "button");
  private readonly onLoaded: (module: WebAssembly.Module) => void;
  private started = false;

  constructor(onLoaded: (module: WebAssembly.Module) => void) {
    this.onLoaded = onLoaded;
    this.retry.addEventListener("click", () => this.load());
  }

  /** The first time that it is needed starts the load. */
  setNeeded(needed: boolean): void {
    this.notice.hidden = !needed;
    if (needed && !this.started) {
      this.started = true;
      this.load();
    }
  }

  private load(): void {
    this.show("Loading the AMD code generator.", { done: 0, total: 0 });
    loadCodeGenerator((progress) => this.show(describe(progress), progress)).then(this.onLoaded, (error: unknown) =>
      this.show(`There is no AMD code generator: ${error instanceof Error ? error.message : String(error)}.`),
    );
  }

  /** Without progress, the load has failed. */
  private show(message: string, progress?: { done: number; total: number }): void {
    this.text.textContent = `${message} The LLVM IR is shown in place of AMDGCN.`;
    this.bar.hidden = !progress;
    this.retry.hidden = !!progress;
    if (progress && progress.total > 0) {
      this.bar.value = progress.done / progress.total;
    } else {
      this.bar.removeAttribute("value");
    }
  }
}
