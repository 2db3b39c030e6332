// The ways in which a program reaches the page from outside: the address, the clipboard, the Open button and a drop.
import { byId } from "./dom.ts";
import { imports, type Program, type SourceFile } from "./program.ts";
import { pairFromAddress } from "./run/pairing.ts";

const maxFileBytes = 64 << 20;

export interface Opener {
  /** A link, or a repro's JSON. */
  openRepro(text: string): void;
  /** The script first. */
  openSources(files: Program["files"]): void;
  onProblem(message: string): void;
}

/** A link of any base, perhaps within Markdown, or a repro's JSON. A script may cite a link in a comment. */
function isRepro(text: string): boolean {
  const isScript = /^\s*(def|import) /m.test(text) && !text.startsWith("[Open in the Tilekern playground]");
  return /^\s*(```\w*\s*)?\{\s*"tilekern"/.test(text) || (/(^|#|%(25)*23)tk\d+\.[\w-]{8}/.test(text) && !isScript);
}

/** Returns whether the address holds a link. */
export function followAddress(opener: Opener): boolean {
  pairFromAddress();
  const isLink = /^#tk\d/.test(location.hash);
  if (isLink) {
    opener.openRepro(location.href);
  }
  return isLink;
}

async function openFiles(chosen: File[], opener: Opener): Promise<void> {
  const files: SourceFile[] = [];
  for (const file of chosen) {
    const text = file.size <= maxFileBytes ? await file.text().catch(() => "\0") : "\0";
    if (text.includes("\0")) {
      opener.onProblem(`${file.name} is not a text file of at most ${maxFileBytes >> 20} MiB.`);
      return;
    }
    files.push({ name: file.name, text });
  }
  const repro = files.find(({ name, text }) => name.endsWith(".json") || isRepro(text));
  const isImported = (file: SourceFile): number => Number(files.some((other) => imports(other, file)));
  const [script, ...others] = files.toSorted((a, b) => isImported(a) - isImported(b));
  if (repro) {
    opener.openRepro(repro.text);
  } else if (script) {
    opener.openSources([script, ...others]);
  }
}

export function listenForPrograms(opener: Opener): void {
  addEventListener("hashchange", () => followAddress(opener));

  const picker = byId("file", "input");
  byId("open", "button").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    void openFiles([...(picker.files ?? [])], opener);
    picker.value = "";
  });

  const onPaste = (event: ClipboardEvent): void => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    const inComment =
      event.target instanceof Element &&
      event.target.closest(".cm-line")?.querySelector(".code-comment") &&
      getSelection()?.isCollapsed;
    if (isRepro(text) && !inComment && !document.querySelector("dialog[open]")) {
      event.preventDefault();
      event.stopPropagation();
      opener.openRepro(text);
    }
  };
  addEventListener("paste", onPaste, { capture: true });

  const carriesFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes("Files") ?? false;
  const highlight = (on: boolean): boolean => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => highlight(carriesFiles(event)) && event.preventDefault());
  addEventListener("dragleave", () => highlight(false));
  addEventListener("drop", (event) => {
    highlight(false);
    if (carriesFiles(event)) {
      event.preventDefault();
      void openFiles([...(event.dataTransfer?.files ?? [])], opener);
    }
  });
}
