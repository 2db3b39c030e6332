// The program in the editor and its target, and keeping them across reloads.
import { byId } from "./dom.ts";
import { firstExample } from "./examples.ts";
import type { Program } from "./program.ts";
import { listWorks, saveWork, type WorkHandle } from "./shelf.ts";
import { recall, remember } from "./storage.ts";

/** Empty text takes the notice away. */
export function notify(text: string): void {
  const notice = byId("page-notice", "div");
  notice.textContent = text;
  notice.hidden = !text;
}

export class Workspace {
  program: Program;
  /** Unset until someone picks one, so that a GPU may use its own. */
  target: string | undefined;
  /** Unset while the program is an example or a link that has not been edited. */
  work: WorkHandle | undefined;

  /** Whether this tab has shown this page before. */
  readonly isRestored: boolean;

  /** Starts with what this tab last showed, or else the newest work. */
  constructor() {
    // Saved pages share one storage, and each has its own program.
    const tab = recall("tab")?.page === location.pathname ? recall("tab") : undefined;
    const [newest] = listWorks();
    this.isRestored = tab !== undefined;
    this.program = tab?.program ?? newest?.program ?? firstExample;
    this.work = tab ? tab.work : newest && { id: newest.id, saved: newest.saved };
    this.target = tab?.target;
  }

  open(program: Program, work?: WorkHandle): void {
    this.work = work;
    this.choose(program);
    notify("");
  }

  /** For a change that is only a choice of what to look at, and makes nothing the user's own. */
  choose(program: Program, target = this.target): void {
    this.program = program;
    this.target = target;
    remember("tab", { page: location.pathname, program, target, work: this.work });
  }

  edit(program: Program): void {
    const saved = saveWork(program, this.work);
    notify(
      saved
        ? ""
        : "This browser's storage is full or closed, so your work will not outlast this tab. Share saves it as a file.",
    );
    this.work = saved ?? this.work;
    this.choose(program);
    this.leaveLink();
  }

  /** The address no longer describes the program. */
  leaveLink(): void {
    if (location.hash) {
      history.replaceState(null, "", location.pathname + location.search);
    }
  }
}
