// Errors and remarks: underlined in the editor, and listed under it as a terminal would show them.
import type { Diagnostic } from "../../web/protocol.ts";
import { button, byId, element } from "./dom.ts";
import { type Editor, placeIn } from "./editor.ts";

export function diagnosticsOf(response: { error?: Diagnostic; remarks?: Diagnostic[] }): Diagnostic[] {
  return [...(response.error ? [response.error] : []), ...(response.remarks ?? [])];
}

export function showProblems(editor: Editor, file: string, diagnostics: Diagnostic[]): void {
  editor.mark(file, diagnostics);
  const rows = diagnostics.map((diagnostic) => {
    const [headline = "", ...rest] = diagnostic.rendered.trimEnd().split("\n");
    const text = element("div", "", element("b", "", headline), element("pre", "", rest.join("\n")));
    const location = placeIn(file, diagnostic);
    const jump = location ? [button(`Line ${location.line}`, () => editor.reveal(location))] : [];
    return element("div", diagnostic.kind === "remark" ? "problem remark" : "problem error", text, ...jump);
  });
  const list = byId("problems", "div");
  list.replaceChildren(...rows);
  list.hidden = rows.length === 0;
}
