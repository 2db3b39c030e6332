// The compiled code: its stages, the passes, and diffs.
import { standardKeymap } from "@codemirror/commands";
import { highlightSelectionMatches, openSearchPanel, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, Text } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";

import type { Compiled, Failure, Stage } from "../../../web/protocol.ts";
import type { Compilation, OtherSide } from "../compilation.ts";
import { button, byId, download, element, plural, pressWithArrows, setOptions } from "../dom.ts";
import { assembly, highlighting } from "../highlight.ts";
import { type Code, codeAfterPass, codeOf, noCode } from "./code.ts";
import { declarationFolding, foldDeclarations } from "./declarations.ts";
import { compare, type Difference } from "./diff.ts";
import { describeCompile, describeDifference, explainNoLaunch } from "./status.ts";

export type Tab = Exclude<Stage, "variables"> | "inspector";
export type Vendor = "nvidia" | "amd";

const tabs: { tab: Tab; label: string; title: string; extension: string; vendor?: Vendor }[] = [
  { tab: "ir", label: "Tile IR", title: "What the source means, before any pass", extension: "tile.txt" },
  { tab: "passes", label: "Passes", title: "The tile IR after each pass", extension: "pass.txt" },
  {
    tab: "layouts",
    label: "Layouts",
    title: "The optimised tile IR, with where each tile lives",
    extension: "layouts.txt",
  },
  { tab: "thread", label: "Thread IR", title: "One thread's program", extension: "thread.txt" },
  { tab: "ptx", label: "PTX", title: "NVIDIA's virtual assembly", extension: "ptx", vendor: "nvidia" },
  {
    tab: "sass",
    label: "SASS",
    title: "NVIDIA's machine code, through the agent",
    extension: "sass",
    vendor: "nvidia",
  },
  { tab: "llvm", label: "LLVM IR", title: "What LLVM is given", extension: "ll", vendor: "amd" },
  { tab: "amdgcn", label: "AMDGCN", title: "AMD's machine code", extension: "s", vendor: "amd" },
  { tab: "inspector", label: "Inspector", title: "Pictures of layouts, memory, tensors and timings", extension: "" },
];

export function vendorOf(target: string | undefined): Vendor {
  return target?.startsWith("gfx") ? "amd" : "nvidia";
}

export interface OutputListener {
  /** Another stage or diff is wanted. */
  onChange(): void;
  /** Nothing when the source no longer compiles, and the last code stays. */
  onCode(code: Code | undefined): void;
  onConnect(): void;
}

export class OutputPane {
  tab: Tab = "ptx";
  readonly view: EditorView;

  private readonly listener: OutputListener;
  private readonly buttons = new Map<Tab, HTMLButtonElement>();
  private readonly code = byId("output", "div");
  private readonly placeholder = byId("no-output", "div");
  private readonly status = byId("status", "div");
  private readonly summary = byId("diff-summary", "div");
  private readonly diffButton = byId("diff", "button");
  private readonly otherTarget = byId("other-target", "select");
  private readonly otherConfig = byId("other-config", "select");
  private readonly passMenu = byId("pass", "select");
  private readonly passChanges = byId("pass-changes", "input");
  private targets: string[] = [];
  private last: Compilation | undefined;
  private fileName = "";

  constructor(extensions: Extension, hasInspector: boolean, listener: OutputListener) {
    this.listener = listener;
    this.view = new EditorView({
      parent: this.code,
      extensions: [
        extensions,
        lineNumbers(),
        assembly,
        declarationFolding,
        highlighting,
        highlightSelectionMatches(),
        search({ top: true }),
        keymap.of([...standardKeymap, ...searchKeymap]),
        EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ "aria-label": "Compiled code" }),
      ],
    });
    for (const { tab, label, title } of tabs.filter((entry) => hasInspector || entry.tab !== "inspector")) {
      const made = button(label, () => this.choose(tab));
      made.title = title;
      this.buttons.set(tab, made);
    }
    byId("stages", "div").append(...this.buttons.values());
    pressWithArrows(byId("stages", "div"));
    this.setUpTools();
    this.setVendor("nvidia");
  }

  private setUpTools(): void {
    byId("find", "button").addEventListener("click", () => openSearchPanel(this.view));
    byId("download", "button").addEventListener("click", () => download(this.fileName, this.view.state.doc.toString()));
    this.diffButton.addEventListener("click", () => {
      this.diffButton.ariaPressed = String(this.diffButton.ariaPressed !== "true");
      this.proposeOtherSide();
      this.choose(this.tab);
    });
    [this.otherTarget, this.otherConfig].forEach((menu) =>
      menu.addEventListener("change", () => this.choose(this.tab)),
    );
    const showPass = (step: number): void => {
      this.passMenu.selectedIndex = Math.min(Math.max(this.passMenu.selectedIndex + step, 0), this.passMenu.length - 1);
      this.view.scrollDOM.scrollTop = 0;
      if (this.last) {
        this.show(this.last);
      }
    };
    [this.passMenu, this.passChanges].forEach((control) => control.addEventListener("change", () => showPass(0)));
    byId("previous-pass", "button").addEventListener("click", () => showPass(-1));
    byId("next-pass", "button").addEventListener("click", () => showPass(1));
  }

  /** What the diff is with, while one is shown. */
  get otherSide(): OtherSide | undefined {
    const wanted = this.diffButton.ariaPressed === "true" && this.tab !== "passes" && this.tab !== "inspector";
    const config = this.otherConfig.value === "" ? undefined : Number(this.otherConfig.value);
    return wanted ? { target: this.otherTarget.value || undefined, config } : undefined;
  }

  setTargets(names: string[]): void {
    this.targets = names;
  }

  /** Offers this vendor's stages. The other's gives way to this one's assembly. */
  setVendor(vendor: Vendor): void {
    const offered = tabs.filter((entry) => (entry.vendor ?? vendor) === vendor).map(({ tab }) => tab);
    this.buttons.forEach((made, tab) => (made.hidden = !offered.includes(tab)));
    this.select(offered.includes(this.tab) ? this.tab : vendor === "amd" ? "amdgcn" : "ptx");
    // Only the IRs can be compared between vendors.
    const anyVendor = !tabs.find(({ tab }) => tab === this.tab)?.vendor;
    const names = this.targets.filter((name) => anyVendor || vendorOf(name) === vendor);
    const kept = names.includes(this.otherTarget.value) ? this.otherTarget.value : "";
    setOptions(
      this.otherTarget,
      [["", "the same target"], ...names.map((name): [string, string] => [name, name])],
      kept,
    );
  }

  choose(tab: Tab): void {
    this.select(tab);
    this.view.scrollDOM.scrollTop = 0;
    this.listener.onChange();
  }

  private select(chosen: Tab): void {
    this.tab = chosen;
    this.buttons.forEach((made, tab) => (made.ariaPressed = String(tab === chosen)));
    byId("output-pane", "section").dataset.tab = chosen;
    byId("inspector", "div").hidden = chosen !== "inspector";
    byId("pass-bar", "div").hidden = chosen !== "passes";
    byId("diff-bar", "div").hidden = !this.otherSide;
  }

  /** A diff starts with something that differs: an earlier target of the same vendor. */
  private proposeOtherSide(): void {
    const current = this.last?.response.compiled?.target;
    const peers = this.targets.filter((name) => vendorOf(name) === vendorOf(current) && name !== current);
    if (this.otherTarget.value === "" && this.otherConfig.value === "") {
      this.otherTarget.value = peers.find((name) => name === "sm_80") ?? peers[0] ?? "";
    }
  }

  /** After an error the last good code stays, dimmed, so that the pane does not flicker during typing. */
  show(compilation: Compilation): void {
    const { response, shown, stage, milliseconds } = compilation;
    this.last = compilation;
    this.code.classList.toggle("stale", !response.ok);
    if (!response.ok) {
      this.status.textContent = "Does not compile";
      if (this.view.state.doc.length === 0) {
        this.showMessage(element("h2", "", "Does not compile"), element("p", "", "The reason is under the source."));
      }
      this.listener.onCode(undefined);
    } else if (!response.compiled) {
      this.status.textContent = `${plural(response.listing.kernels.length, "kernel")}, no launch`;
      this.showMessage(...explainNoLaunch(response.listing));
    } else {
      this.status.textContent = describeCompile(response.compiled, response.resources, milliseconds);
      const configs = response.listing.launches[response.compiled.launch ?? 0]?.configs ?? [];
      const items = configs.map((text, index): [string, string] => [String(index), `config ${index}: ${text}`]);
      const kept = Number(this.otherConfig.value) < configs.length ? this.otherConfig.value : "";
      setOptions(this.otherConfig, [["", "the same config"], ...items], kept);
      if (!shown.ok) {
        this.showFailure(shown, stage === "sass" ? "No SASS" : "Does not compile");
      } else if (shown.compiled) {
        this.showCompiled(shown.compiled, compilation);
      }
    }
  }

  private showCompiled(compiled: Compiled, { stage, other }: Compilation): void {
    this.fileName = `${compiled.kernel}.${compiled.target}.${tabs.find(({ tab }) => tab === stage)?.extension}`;
    if (other && !other.ok) {
      this.showFailure(other, "The other side does not compile");
    } else if (other?.compiled) {
      this.showDifference(compare(codeOf(other.compiled, stage), codeOf(compiled, stage)));
    } else if (stage !== "passes") {
      this.showCode(codeOf(compiled, stage));
    } else {
      const items = compiled.passes.map(({ name, text }, index): [string, string] => [
        String(index),
        `${index}: ${name}${text === compiled.passes[index - 1]?.text ? " (no change)" : ""}`,
      ]);
      const index = Math.min(Number(this.passMenu.value), items.length - 1);
      setOptions(this.passMenu, items, String(index));
      if (this.passChanges.checked && index > 0) {
        this.showDifference(compare(codeAfterPass(compiled, index - 1), codeAfterPass(compiled, index)));
      } else {
        this.showCode(codeAfterPass(compiled, index));
      }
    }
  }

  private showDifference(difference: Difference): void {
    this.showCode(difference.code);
    this.fileName += ".diff";
    this.summary.replaceChildren(...describeDifference(difference));
    this.summary.hidden = false;
  }

  private showFailure({ error }: Failure, heading: string): void {
    const remedy = error.kind === "unpaired" ? [button("Connect to the agent", () => this.listener.onConnect())] : [];
    const reason = error.kind === "unpaired" ? element("p", "", error.message) : element("pre", "", error.rendered);
    this.showMessage(element("h2", "", heading), reason, ...remedy);
  }

  private showMessage(...content: HTMLElement[]): void {
    this.showCode(noCode);
    this.placeholder.replaceChildren(...content);
  }

  /** Keeps the scroll position, so that one can watch a stretch of code change. */
  private showCode(code: Code): void {
    this.code.hidden = code === noCode;
    this.placeholder.hidden = !this.code.hidden;
    this.summary.hidden = true;
    byId("output-pane", "section").classList.toggle("diff", code.marks !== undefined);
    byId("download", "button").disabled = byId("find", "button").disabled = this.code.hidden;
    const { scrollTop } = this.view.scrollDOM;
    const text = Text.of(code === noCode ? [""] : code.lines);
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: text },
      effects: foldDeclarations(text),
    });
    this.listener.onCode(code);
    this.view.scrollDOM.scrollTop = scrollTop;
  }

  showBusy(): void {
    this.code.classList.add("stale");
    this.status.textContent = "Compiling…";
  }

  /** Another program has taken the editor's place. */
  clear(): void {
    this.last = undefined;
    this.showMessage();
    this.status.textContent = "Compiling…";
  }
}
