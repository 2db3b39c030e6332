// What is being worked on, and how it becomes the subject of a request.
import type { Core } from "../../web/core.ts";
import type { Failure, Input, Subject } from "../../web/protocol.ts";
import { choiceOf, type LaunchSettings } from "./launch/settings.ts";

export interface SourceFile {
  name: string;
  text: string;
}

export interface Program {
  /** The script, and then the files that it imports. */
  files: [SourceFile, ...SourceFile[]];
  call: string;
  launch: LaunchSettings;
  /** Set while the launches come from a link or a .tk.json, and not from the script's host code. */
  repro?: Repro;
}

interface Repro {
  json: string;
  /** The texts of the files as `json` has them. */
  texts: string[];
  /** Whether the script has launches of its own, which take over at the first edit. */
  hasHostCode: boolean;
}

export const unnamed = "kernel.py";

export function programOf(script: SourceFile, ...imports: SourceFile[]): Program {
  return { files: [script, ...imports], call: "", launch: { edits: [] } };
}

export function withFiles(program: Program, files: SourceFile[]): Program {
  const [script = program.files[0], ...imports] = files;
  return { ...program, files: [script, ...imports], repro: program.repro?.hasHostCode ? undefined : program.repro };
}

/** Text that replaces the whole script is another program. It should not get the old one's name or launch. */
export function withText(program: Program, index: number, text: string, replacedAll: boolean): Program {
  const edited = withFiles(
    program,
    program.files.map((file, i) => (i === index ? { ...file, text } : file)),
  );
  return replacedAll && index === 0 && !edited.repro
    ? programOf({ name: unnamed, text }, ...edited.files.slice(1))
    : edited;
}

export function imports(importer: SourceFile, file: SourceFile): boolean {
  const module = file.name.replace(/(\/__init__)?\.py$/, "").replaceAll("/", ".");
  return [...importer.text.matchAll(/^\s*(?:from|import)\s+\.?([\w.]+)/gm)].some((match) => match[1] === module);
}

export function stemOf(program: Program): string {
  return program.files[0].name.replace(/\.py$/, "");
}

export function inputOf({ files, repro }: Program): Input {
  const [{ name, text }, ...imports] = files;
  return repro
    ? { name, text: withSources(repro, files) }
    : { name, text, files: Object.fromEntries(imports.map((file) => [file.name, file.text])) };
}

export function subjectOf(program: Program, target: string | undefined): Subject {
  const call = program.repro ? "" : program.call;
  return { input: inputOf(program), choice: { call, ...choiceOf(program.launch) }, target };
}

/** Replaces the sources within the JSON text. Parsing and printing it would turn the float 1.0 into the integer 1. */
function withSources({ json, texts }: Repro, files: SourceFile[]): string {
  if (files.every(({ text }, index) => text === texts[index])) {
    return json;
  }
  const member = /("[^"\\]*(?:\\.[^"\\]*)*")(?:\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*"))?/g;
  return json.replace(member, (whole, key: string, value: string | undefined) => {
    const index = value === undefined ? -1 : files.findIndex(({ name }) => name === JSON.parse(key));
    return index >= 0 && JSON.parse(value ?? "") === texts[index]
      ? `${key}:${JSON.stringify(files[index]?.text)}`
      : whole;
  });
}

/** Opens a link or a repro's JSON. Nothing is run. */
export async function openRepro(
  core: Core,
  text: string,
  signal: AbortSignal,
): Promise<Failure | { ok: true; program: Program; target: string }> {
  const opened = await core.call({ op: "open", input: { text } }, { signal });
  if (!opened.ok) {
    return opened;
  }
  const [script = { name: unnamed, text: "" }, ...imports] = opened.files;
  const program = { ...programOf(script, ...imports), call: opened.call };
  const listed = await core.call({ op: "list", ...subjectOf(program, opened.target) }, { signal });
  const hasHostCode = listed.ok && listed.listing.launches.length > 0;
  if (opened.steps > 0) {
    program.repro = { json: opened.repro, texts: opened.files.map((file) => file.text), hasHostCode };
  }
  return { ok: true, program, target: opened.target };
}
