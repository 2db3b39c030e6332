// The source editor.
import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { highlightSelectionMatches, searchKeymap } from "@codemirror/search";
import { Annotation, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";

import type { Diagnostic, Location } from "../../web/protocol.ts";
import { highlighting } from "./highlight.ts";

const notTyped = Annotation.define<true>();

/** The service counts code points, and CodeMirror UTF-16 units. */
function rangeOf(text: Text, { line, column, length }: Location): { from: number; to: number } {
  const { from, text: content } = text.line(Math.min(Math.max(line, 1), text.lines));
  const characters = [...content];
  const offset = (count: number): number => from + characters.slice(0, Math.max(count, 0)).join("").length;
  return { from: offset(column - 1), to: offset(column - 1 + length) };
}

/** Where to show a diagnostic: its own place, or else the innermost call that is in this file. */
export function placeIn(file: string, diagnostic: Diagnostic): Location | undefined {
  return [diagnostic, ...diagnostic.notes].find(({ location }) => location?.file === file)?.location ?? undefined;
}

export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, onEdit: (text: string, replacedAll: boolean) => void) {
    this.view = new EditorView({
      parent,
      extensions: [
        lintGutter(),
        lineNumbers(),
        history(),
        EditorView.lineWrapping,
        pythonLanguage,
        highlighting,
        indentUnit.of("    "),
        indentOnInput(),
        bracketMatching(),
        closeBrackets(),
        highlightActiveLine(),
        highlightSelectionMatches(),
        // The page runs the program on Ctrl+Enter.
        keymap.of([{ key: "Mod-Enter", run: () => true }]),
        keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
        EditorView.contentAttributes.of({ "aria-label": "Python source" }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged && !update.transactions.some((change) => change.annotation(notTyped))) {
            const oldLength = update.startState.doc.length;
            let removed = 0;
            update.changes.iterChangedRanges((from, to) => (removed += to - from));
            onEdit(update.state.doc.toString(), removed === oldLength);
          }
        }),
      ],
    });
  }

  /** Undo brings the old text back. */
  setText(text: string): void {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: text },
      selection: { anchor: 0 },
      annotations: notTyped.of(true),
      scrollIntoView: true,
    });
  }

  /** Underlines the diagnostics that have a place in `file`, and clears earlier ones. */
  mark(file: string, diagnostics: Diagnostic[]): void {
    const { state } = this.view;
    const marks = diagnostics.flatMap((diagnostic) => {
      const location = placeIn(file, diagnostic);
      const severity = diagnostic.kind === "remark" ? ("info" as const) : ("error" as const);
      const message = diagnostic.message + (diagnostic.help && `\nhelp: ${diagnostic.help}`);
      return location ? [{ ...rangeOf(state.doc, location), severity, message }] : [];
    });
    this.view.dispatch(setDiagnostics(state, marks));
  }

  reveal(location: Location): void {
    const { from, to } = rangeOf(this.view.state.doc, location);
    const effects = EditorView.scrollIntoView(from, { y: "center" });
    this.view.dispatch({ selection: { anchor: from, head: to }, effects });
    this.view.focus();
  }
}
