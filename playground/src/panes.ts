// The arrangement of the four panes: the divider, folding, and the tabs that a narrow screen shows in their place.
import { byId, pressWithArrows } from "./dom.ts";
import { recall, remember } from "./storage.ts";

const names = ["source", "launch", "output", "run"] as const;
type Pane = (typeof names)[number];

const panes = byId("panes", "main");
const tabs = byId("pane-tabs", "nav");

function sectionOf(pane: Pane): HTMLElement {
  return byId(`${pane}-pane`, "section");
}

function setUnfolded(section: Element, unfolded: boolean): void {
  section.querySelector(".fold")?.setAttribute("aria-expanded", String(unfolded));
}

export function showPane(pane: Pane): void {
  panes.dataset.pane = pane;
  tabs.querySelectorAll("button").forEach((tab) => (tab.ariaPressed = String(tab.dataset.pane === pane)));
  setUnfolded(sectionOf(pane), true);
}

/** While another program is on its way, the old one should not be edited, run or shared by mistake. */
export function setWaiting(waiting: boolean): void {
  panes.inert = byId("actions", "div").inert = waiting;
}

export function focusNextPane(step: 1 | -1): void {
  const current = names.findIndex((name) => sectionOf(name).contains(document.activeElement));
  const next = names.at((current + step) % names.length) ?? "source";
  showPane(next);
  const places = [".cm-content", "select:enabled", "button"].map((kind) =>
    sectionOf(next).querySelector<HTMLElement>(kind),
  );
  places.find((place) => place?.checkVisibility())?.focus();
}

function setUpDivider(): void {
  const divider = byId("divider", "div");
  let percent = 54;
  const move = (to: number): void => {
    percent = Math.round(Math.min(Math.max(to, 25), 75) * 10) / 10;
    panes.style.setProperty("--source-width", `${percent}%`);
    divider.ariaValueNow = String(percent);
    remember("sourceWidth", percent);
  };
  divider.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  });
  divider.addEventListener("pointermove", (event) => {
    if (divider.hasPointerCapture(event.pointerId)) {
      move((100 * event.clientX) / panes.clientWidth);
    }
  });
  divider.addEventListener("keydown", (event) => move(percent + ({ ArrowLeft: -2, ArrowRight: 2 }[event.key] ?? 0)));
  move(recall("sourceWidth") ?? percent);
}

export function setUpPanes(): void {
  setUpDivider();
  pressWithArrows(tabs);
  for (const name of names) {
    tabs.querySelector(`[data-pane=${name}]`)?.addEventListener("click", () => showPane(name));
    const fold = sectionOf(name).querySelector(".fold");
    fold?.addEventListener("click", () => setUnfolded(sectionOf(name), fold.ariaExpanded !== "true"));
  }
}
