// The source pane: the files' tabs, the editor with its help, and the problems under it.
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

import type { Diagnostic, Location } from "../../../web/protocol.ts";
import { byId } from "../dom.ts";
import { showPane } from "../panes.ts";
import { type Program, withFiles, withText } from "../program.ts";
import { Editor } from "./editor.ts";
import { FileTabs } from "./file_tabs.ts";
import { listProblems } from "./problems.ts";

export interface SourceHost {
  program(): Program;
  /** `isAnother` says that the whole script was replaced. */
  onEdit(program: Program, isAnother: boolean): void;
  onFileShown(): void;
  onCursor(location: Location): void;
}

export class SourcePane {
  readonly editor: Editor;

  private readonly host: SourceHost;
  private readonly tabs: FileTabs;
  private problems: Diagnostic[] = [];

  constructor(extensions: Extension, host: SourceHost) {
    this.host = host;
    const moves = EditorView.updateListener.of(({ selectionSet, docChanged }) => {
      if (selectionSet && !docChanged) {
        host.onCursor(this.editor.cursor());
      }
    });
    this.editor = new Editor(byId("editor", "div"), [extensions, moves], (text, replacedAll) => {
      const index = host.program().files.findIndex(({ name }) => name === this.editor.file);
      const edited = withText(host.program(), index, text, replacedAll);
      this.editor.file = edited.files[index]?.name ?? "";
      host.onEdit(edited, replacedAll && index === 0 && !edited.repro);
    });
    this.tabs = new FileTabs({
      onChoose: (name) => this.showFile(name),
      onChange: (files, shown) => {
        host.onEdit(withFiles(host.program(), files), false);
        this.showFile(shown);
      },
    });
  }

  /** For another program. */
  reset(): void {
    this.editor.reset(this.host.program().files[0]);
    this.showProblems([]);
  }

  showProgram(hasOwnWork: boolean): void {
    const program = this.host.program();
    const { repro } = program;
    this.tabs.show(program, this.editor.file);
    byId("repro-notice", "div").hidden = !repro;
    byId("leave-repro", "button").hidden = !repro?.hasHostCode;
    byId("back-to-work", "button").hidden = !hasOwnWork;
    byId("repro-text", "span").textContent = repro?.hasHostCode
      ? "Launches and inputs are as shared, until you edit the script."
      : "Launches and inputs are as shared. You can edit the kernels.";
    document.title = `${program.files[0].name} · Tilekern`;
  }

  showFile(name: string): void {
    const file = this.host.program().files.find((candidate) => candidate.name === name);
    if (file && name !== this.editor.file) {
      this.editor.show(file);
      this.editor.mark(this.problems);
      this.tabs.show(this.host.program(), name);
      this.host.onFileShown();
    }
  }

  showProblems(problems: Diagnostic[]): void {
    this.problems = problems;
    this.editor.mark(problems);
    listProblems(
      problems,
      this.host.program().files.map(({ name }) => name),
      (location) => this.reveal(location),
    );
  }

  reveal(location: Location): void {
    showPane("source");
    this.showFile(location.file);
    if (this.editor.file === location.file) {
      this.editor.select(location);
    }
  }
}
