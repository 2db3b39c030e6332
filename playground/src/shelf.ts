// The user's own programs. An example or a link becomes one at its first edit, so opening it overwrites nothing.
import { type Program, programOf } from "./program.ts";
import { recall, remember, type Work, workIds } from "./storage.ts";

/** A work, and the version of it that a tab has seen. */
export interface WorkHandle {
  id: string;
  saved: number;
}

export type ListedWork = Work & WorkHandle;

/** The newest first. */
export function listWorks(): ListedWork[] {
  adoptDraft();
  const works = workIds().flatMap((id) => {
    const work = recall(`work.${id}`);
    return work ? [{ ...work, id }] : [];
  });
  return works.sort((a, b) => b.saved - a.saved);
}

/** Makes a new work without a handle, and also when another tab has changed this one. Nothing when storage fails. */
export function saveWork(program: Program, handle?: WorkHandle): WorkHandle | undefined {
  const isOurs = handle && recall(`work.${handle.id}`)?.saved === handle.saved;
  const id = isOurs ? handle.id : Math.random().toString(36).slice(2);
  const saved = Date.now();
  return remember(`work.${id}`, { program, saved }) ? { id, saved } : undefined;
}

export function deleteWork(id: string): void {
  remember(`work.${id}`, undefined);
}

function adoptDraft(): void {
  const draft = recall("draft");
  if (draft) {
    const imports = Object.entries(draft.files).map(([name, text]) => ({ name, text }));
    if (saveWork({ ...programOf({ name: draft.name, text: draft.text }, ...imports), call: draft.call })) {
      remember("draft", undefined);
    }
  }
}
