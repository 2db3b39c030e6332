// The keys that work anywhere on the page. The Help dialog in index.html lists them.
import { byId } from "./dom.ts";
import { focusNextPane } from "./panes.ts";

export function listenForShortcuts(goToNextLinked: () => void): void {
  const actions = new Map([
    ["Mod+Enter", () => byId("run-cpu", "button").click()],
    ["Mod+Shift+Enter", () => byId("run-gpu", "button").click()],
    ["Mod+s", () => byId("share", "button").click()],
    ["F6", () => focusNextPane(1)],
    ["Shift+F6", () => focusNextPane(-1)],
    ["F8", goToNextLinked],
  ]);
  addEventListener("keydown", (event) => {
    const action = actions.get(
      `${event.ctrlKey || event.metaKey ? "Mod+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key}`,
    );
    if (action && !document.querySelector("dialog[open]")) {
      event.preventDefault();
      action();
    }
  });
}
