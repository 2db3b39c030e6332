// What is in the editor, and how it becomes the input of a request.
import type { Core } from "../../web/core.ts";
import type { Failure, Subject } from "../../web/protocol.ts";

export interface Program {
  name: string;
  text: string;
  call: string;
  /** The files that the script imports. */
  files: Record<string, string>;
  /** Set while the launches come from a link or a .tk.json, and not from the script's host code. */
  repro?: Repro;
}

interface Repro {
  json: string;
  /** The script as `json` has it. */
  text: string;
  /** Whether the script has launches of its own, which take over at the first edit. */
  hasHostCode: boolean;
}

export const unnamed = "kernel.py";

export function script(name: string, text: string): Program {
  return { name, text, call: "", files: {} };
}

/** Text that replaces the whole script is another file, and should not be shared under the old one's name. */
export function edited(program: Program, text: string, replacedAll: boolean): Program {
  const repro = program.repro?.hasHostCode ? undefined : program.repro;
  return { ...program, text, repro, name: replacedAll && !repro ? unnamed : program.name };
}

export function subjectOf({ name, text, call, files, repro }: Program): Subject {
  return repro
    ? { input: { name, text: withScript(repro, text) } }
    : { input: { name, text, files }, choice: { call } };
}

/** Replaces the script within the JSON text. Parsing and printing it would turn the float 1.0 into the integer 1. */
function withScript(repro: Repro, text: string): string {
  if (text === repro.text) {
    return repro.json;
  }
  const anyString = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
  return repro.json.replace(anyString, (token) => (JSON.parse(token) === repro.text ? JSON.stringify(text) : token));
}

/** Opens a link or a repro's JSON. Nothing is run. */
export async function openRepro(core: Core, text: string): Promise<Failure | { ok: true; program: Program }> {
  const opened = await core.call({ op: "open", input: { text } });
  if (!opened.ok) {
    return opened;
  }
  const saved = await core.call({ op: "link", input: { text } });
  if (!saved.ok) {
    return saved;
  }
  const [main = { name: unnamed, text: "" }, ...imports] = opened.files;
  const files = Object.fromEntries(imports.map((file) => [file.name, file.text]));
  const program: Program = { ...main, call: opened.call, files };
  const listed = await core.call({ op: "list", ...subjectOf(program) });
  const hasHostCode = listed.ok && listed.listing.launches.length > 0;
  program.repro = { json: saved.repro, text: main.text, hasHostCode };
  return { ok: true, program };
}
