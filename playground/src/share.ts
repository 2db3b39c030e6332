// The Share dialog.
import { isLoopback } from "../../web/agent.ts";
import type { Response } from "../../web/protocol.ts";
import { byId, element, plural } from "./dom.ts";

/** A hosted page links to itself. A local one leaves the base to the core, which uses the agent's default address. */
export function linkBase(): string | undefined {
  return isLoopback(new URL(location.href)) ? undefined : location.origin + location.pathname;
}

function advice(link: string, comfortable: boolean): string {
  const length = comfortable
    ? `${plural(link.length, "character")}.`
    : `At ${plural(link.length, "character")} it may be cut off in a chat or an issue; a file is safer.`;
  const needs = linkBase()
    ? "Anyone can open it in a browser, or run it with tkrun."
    : "This playground is local, so the recipient needs Tilekern too: the link opens while ./dev play or tkrun serve " +
      "is running, and tkrun runs it directly.";
  return `${length} ${needs}`;
}

function download(name: string, text: string): void {
  const anchor = element("a", "");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export function showShareDialog(fileName: string, { link, repro, comfortable }: Response<"link"> & { ok: true }): void {
  const field = byId("link", "textarea");
  const copy = byId("copy-link", "button");
  field.value = link;
  field.onfocus = () => field.select();
  byId("share-advice", "p").textContent = advice(link, comfortable);
  byId("save-repro", "button").onclick = () => download(`${fileName.replace(/\.py$/, "")}.tk.json`, repro);
  copy.textContent = "Copy link";
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(link);
      copy.textContent = "Copied";
    } catch {
      // The clipboard is closed to pages served over plain http, and wherever the user has said so.
      field.focus();
      copy.textContent = "Press Ctrl+C";
    }
  };
  byId("share-dialog", "dialog").showModal();
}
