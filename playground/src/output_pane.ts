// The compiled code, its stage tabs and the status line under it.
import { standardKeymap } from "@codemirror/commands";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";

import type { AmdResources, Compiled, Listing, Response, Stage } from "../../web/protocol.ts";
import { button, byId, duration, element, plural } from "./dom.ts";
import { assembly, highlighting } from "./highlight.ts";

const stageLabels: [Stage, string][] = [
  ["ptx", "PTX"],
  ["amdgcn", "AMDGCN"],
  ["llvm", "LLVM IR"],
  ["thread", "Thread IR"],
  ["layouts", "Layouts"],
  ["ir", "Tile IR"],
];

function describe({ kernel, grid, record }: Compiled): string[] {
  const resources = record ? [plural(record.threads, "thread"), `${plural(record.shared_bytes, "byte")} shared`] : [];
  return [kernel, `grid ${grid.join(" × ")}`, ...resources];
}

function describeAmd(used: AmdResources): string[] {
  return [
    plural(used.vgprs, "VGPR"),
    ...(used.agprs > 0 ? [plural(used.agprs, "AGPR")] : []),
    plural(used.sgprs, "SGPR"),
    plural(used.spilled_vgprs + used.spilled_sgprs, "spill"),
    `occupancy ${used.occupancy}`,
  ];
}

function explainNoLaunch({ kernels }: Listing): HTMLElement[] {
  if (kernels.length === 0) {
    return [element("h2", "", "No kernel yet"), element("p", "", "Paste a Triton script, or choose an example.")];
  }
  return [
    element("h2", "", "This file launches nothing"),
    element("p", "", "A launch gives a kernel its types and constants. Add one, or write a call in the Call field."),
    ...kernels.map(({ name, parameters }) => element("pre", "", element("b", "", name), `(${parameters.join(", ")})`)),
  ];
}

export class OutputPane {
  stage: Stage = "ptx";

  private readonly tabs = new Map<Stage, HTMLButtonElement>();
  private readonly code = byId("output", "div");
  private readonly placeholder = byId("no-output", "div");
  private readonly status = byId("status", "div");
  private readonly view = new EditorView({
    parent: this.code,
    extensions: [
      lineNumbers(),
      assembly,
      highlighting,
      highlightSelectionMatches(),
      keymap.of([...standardKeymap, ...searchKeymap]),
      EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ "aria-label": "Compiled code" }),
    ],
  });

  constructor(onStageChange: () => void) {
    for (const [stage, label] of stageLabels) {
      const tab = button(label, () => {
        this.select(stage);
        onStageChange();
      });
      this.tabs.set(stage, tab);
    }
    byId("stages", "div").append(...this.tabs.values());
    this.setVendor("nvidia");
  }

  /** Offers this vendor's stages. The other's gives way to this one's assembly. */
  setVendor(vendor: "nvidia" | "amd"): void {
    const foreign: Stage[] = vendor === "amd" ? ["ptx"] : ["amdgcn", "llvm"];
    this.tabs.forEach((tab, stage) => (tab.hidden = foreign.includes(stage)));
    const assemblyStage = vendor === "amd" ? "amdgcn" : "ptx";
    this.select(foreign.includes(this.stage) ? assemblyStage : this.stage);
  }

  private select(chosen: Stage): void {
    this.stage = chosen;
    this.tabs.forEach((tab, stage) => (tab.ariaPressed = String(stage === chosen)));
  }

  /** After an error the last good code stays, dimmed, so that the pane does not flicker during typing. */
  show(response: Response<"compile">, milliseconds: number): void {
    this.code.classList.toggle("stale", !response.ok);
    this.code.hidden = response.ok && !response.compiled;
    this.placeholder.hidden = !this.code.hidden;
    if (!response.ok) {
      this.status.textContent = "Does not compile";
    } else if (response.compiled) {
      const { compiled, resources } = response;
      this.setText(Object.values(compiled.output)[0] ?? "");
      const figures = [...describe(compiled), ...(resources ? describeAmd(resources) : [])];
      this.status.textContent = [...figures, `compiled in ${duration(milliseconds)}`].join(" · ");
    } else {
      this.setText("");
      this.placeholder.replaceChildren(...explainNoLaunch(response.listing));
      this.status.textContent = `${plural(response.listing.kernels.length, "kernel")}, no launch`;
    }
  }

  showBusy(): void {
    this.code.classList.add("stale");
    this.status.textContent = "Compiling…";
  }

  clear(): void {
    this.setText("");
  }

  /** Keeps the scroll position, so that one can watch a stretch of code change. */
  private setText(text: string): void {
    const { scrollTop } = this.view.scrollDOM;
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text } });
    this.view.scrollDOM.scrollTop = scrollTop;
  }
}
