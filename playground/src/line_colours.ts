// Tints that tie the lines of one editor to those of another, and the emphasis on those that are pointed at.
import { type Extension, RangeSetBuilder, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

/** A class for each line, from the first. */
type Classes = (string | undefined)[];

/** As many as code.css has. */
export const tintCount = 8;

const decorations = new Map<string, Decoration>();

function decorate(text: Text, classes: Classes): DecorationSet {
  const builder = new RangeSetBuilder<Decoration>();
  classes.slice(0, text.lines).forEach((name, index) => {
    if (name) {
      const decoration = decorations.get(name) ?? Decoration.line({ class: name });
      const { from } = text.line(index + 1);
      decorations.set(name, decoration);
      builder.add(from, from, decoration);
    }
  });
  return builder.finish();
}

/** Classes on lines, which follow them through edits. */
function lineClasses(): [Extension, (classes: Classes) => StateEffect<Classes>] {
  const set = StateEffect.define<Classes>();
  const field = StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update(old, change) {
      const effect = change.effects.findLast((candidate) => candidate.is(set));
      return effect ? decorate(change.newDoc, effect.value) : old.map(change.changes);
    },
    provide: (self) => EditorView.decorations.from(self),
  });
  return [field, (classes) => set.of(classes)];
}

const [tints, setTints] = lineClasses();
const [emphasis, setEmphasis] = lineClasses();
export { setTints };

/** The lines are counted from 1, and in order. */
export function emphasise(view: EditorView, lines: number[]): void {
  const classes: Classes = [];
  lines.forEach((line) => (classes[line - 1] = "linked"));
  view.dispatch({ effects: setEmphasis(classes) });
}

export function scrollToLine(view: EditorView, line: number): void {
  const { from } = view.state.doc.line(Math.min(line, view.state.doc.lines));
  view.dispatch({ effects: EditorView.scrollIntoView(from, { y: "start", yMargin: view.scrollDOM.clientHeight / 5 }) });
}

export function isInView(view: EditorView, line: number): boolean {
  const { top, bottom } = view.lineBlockAt(view.state.doc.line(Math.min(line, view.state.doc.lines)).from);
  return top >= view.scrollDOM.scrollTop && bottom <= view.scrollDOM.scrollTop + view.scrollDOM.clientHeight;
}

export interface LineListener {
  /** The pointer is over this line, or has left. */
  onPoint(line: number | undefined): void;
  /** The cursor is on this line. `moved` is false when typing took it there. */
  onCursor(line: number, moved: boolean): void;
}

export function lineColours(listener: LineListener): Extension {
  return [
    tints,
    emphasis,
    EditorView.domEventObservers({
      mousemove: (event, view) =>
        listener.onPoint(view.state.doc.lineAt(view.lineBlockAtHeight(event.y - view.documentTop).from).number),
      mouseleave: () => listener.onPoint(undefined),
    }),
    EditorView.updateListener.of(({ state, transactions, docChanged, selectionSet }) => {
      if (selectionSet && transactions.some((change) => docChanged || change.isUserEvent("select"))) {
        listener.onCursor(
          state.doc.lineAt(state.selection.main.head).number,
          !docChanged && state.selection.main.empty,
        );
      }
    }),
  ];
}
