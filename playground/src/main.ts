// The page: holds the program, and connects the editor, the menus and the panes to the compiler.
import { Core } from "../../web/core.ts";
import type { Diagnostic, Response, Subject } from "../../web/protocol.ts";
import { Choices } from "./choices.ts";
import { CodegenNotice } from "./codegen_notice.ts";
import { byId, setOptions } from "./dom.ts";
import { Editor } from "./editor.ts";
import { examples, firstExample } from "./examples.ts";
import { LiveCompiler } from "./live_compiler.ts";
import { OutputPane } from "./output_pane.ts";
import { pairFromAddress } from "./pairing.ts";
import { diagnosticsOf, showProblems } from "./problems.ts";
import { edited, openRepro, type Program, script, subjectOf, unnamed } from "./program.ts";
import { Runner } from "./runner.ts";
import { linkBase, showShareDialog } from "./share.ts";
import { recall, remember } from "./storage.ts";

const exampleMenu = byId("example", "select");
const callField = byId("call", "input");
const filePicker = byId("file", "input");

let program = script(unnamed, "");

const core = new Core();
const editor = new Editor(byId("editor", "div"), (text, all) => change(edited(program, text, all)));
const output = new OutputPane(compile);
const runner = new Runner({ subject, onFault: (error) => report([error]) });
const compiler = new LiveCompiler(core, { onBusy: () => output.showBusy(), onResult: showCompiled });
const choices = new Choices(() => {
  runner.programChanged();
  compile();
});
const codegenNotice = new CodegenNotice((module) => {
  core.codegen = module;
  compile();
});

function subject(): Subject {
  const { input, choice } = subjectOf(program);
  return { input, choice: { ...choice, ...choices.choice }, target: choices.target };
}

function compile(): void {
  output.setVendor(choices.target?.startsWith("gfx") ? "amd" : "nvidia");
  const waiting = output.stage === "amdgcn" && !core.codegen;
  codegenNotice.setNeeded(waiting);
  compiler.compile({ op: "compile", ...subject(), emit: [waiting ? "llvm" : output.stage] });
}

function report(diagnostics: Diagnostic[]): void {
  showProblems(editor, program.name, diagnostics);
}

function showCompiled(response: Response<"compile">, milliseconds: number): void {
  if (response.listing && !choices.update(response.listing)) {
    compile();
    return;
  }
  if (response.compiled) {
    choices.showTarget(response.compiled.target);
  }
  output.show(response, milliseconds);
  report(diagnosticsOf(response));
}

function showProgram(): void {
  byId("file-name", "h2").textContent = program.name;
  exampleMenu.value = examples.get(program.name) === program.text ? program.name : "";
  callField.disabled = program.repro !== undefined;
  byId("repro-notice", "div").hidden = program.repro === undefined;
  byId("repro-text", "span").textContent = program.repro?.hasHostCode
    ? "Launches and inputs are as shared, until you edit the script."
    : "Launches and inputs are as shared. You can edit the kernels.";
  runner.programChanged();
  compile();
}

/** The user has changed the program, so a link in the address no longer describes it. */
function change(changed: Program): void {
  program = changed;
  remember("draft", program);
  if (location.hash) {
    history.replaceState(null, "", location.pathname);
  }
  showProgram();
}

/** Puts another program in the editor. The draft stays as it is until the first edit. */
function load(loaded: Program): void {
  program = loaded;
  editor.setText(program.text);
  callField.value = program.call;
  choices.choice = {};
  output.clear();
  runner.reset();
  showProgram();
}

async function loadRepro(text: string): Promise<void> {
  const opened = await openRepro(core, text);
  if (opened.ok) {
    load(opened.program);
  } else {
    output.show(opened, 0);
    report([opened.error]);
  }
}

/** Returns whether the address holds a link. */
function followAddress(): boolean {
  pairFromAddress();
  const isLink = /^#tk\d/.test(location.hash);
  if (isLink) {
    void loadRepro(location.href);
  }
  return isLink;
}

function replaceWith(loaded: Program): void {
  load(loaded);
  change(loaded);
}

async function openFile(file: File): Promise<void> {
  const text = await file.text();
  if (file.name.endsWith(".json")) {
    await loadRepro(text);
  } else {
    replaceWith(script(file.name, text));
  }
}

async function share(): Promise<void> {
  const response = await core.call({ op: "link", ...subject(), base: linkBase() });
  if (response.ok) {
    showShareDialog(program.name, response);
  } else {
    report(diagnosticsOf(response));
  }
}

function example(name: string): Program {
  return script(name, examples.get(name) ?? "");
}

setOptions(exampleMenu, [["", "Examples"], ...[...examples.keys()].map((name): [string, string] => [name, name])], "");
exampleMenu.options[0]?.toggleAttribute("disabled");
exampleMenu.addEventListener("change", () => replaceWith(example(exampleMenu.value)));
callField.addEventListener("input", () => change({ ...program, call: callField.value }));
byId("leave-repro", "button").addEventListener("click", () => change({ ...program, repro: undefined }));
byId("share", "button").addEventListener("click", () => void share());
byId("open", "button").addEventListener("click", () => filePicker.click());
filePicker.addEventListener("change", () => {
  const file = filePicker.files?.[0];
  filePicker.value = "";
  if (file) {
    void openFile(file);
  }
});
addEventListener("hashchange", followAddress);

void core.call({ op: "targets" }).then((known) => known.ok && choices.setTargets(known.targets, known.default));
if (!followAddress()) {
  load(recall("draft") ?? example(firstExample));
}
