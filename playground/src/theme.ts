// The light and dark themes. The page follows the system until the user picks the other one.
import { byId } from "./dom.ts";
import { recall, remember } from "./storage.ts";

export function followTheme(): void {
  const toggle = byId("theme", "button");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  let chosen = recall("theme");
  const system = (): string => (dark.matches ? "dark" : "light");
  const other = (): string => ((chosen ?? system()) === "dark" ? "light" : "dark");
  const apply = (): void => {
    document.documentElement.dataset.theme = chosen ?? system();
    toggle.ariaLabel = toggle.title = `Switch to the ${other()} theme`;
  };
  toggle.addEventListener("click", () => {
    chosen = other() === system() ? undefined : other();
    remember("theme", chosen);
    apply();
  });
  dark.addEventListener("change", apply);
  apply();
}
