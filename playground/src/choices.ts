// The target, launch and config menus.
import type { Choice, Listing } from "../../web/protocol.ts";
import { byId, setOptions } from "./dom.ts";

function indexIn(select: HTMLSelectElement): number | undefined {
  return select.value === "" ? undefined : Number(select.value);
}

export class Choices {
  /** Unset until someone picks one, so that a GPU may use its own. */
  target: string | undefined;
  choice: Pick<Choice, "launch" | "config"> = {};

  private readonly bar = byId("choices", "div");
  private readonly targetMenu = byId("target", "select");
  private readonly launchMenu = byId("launch", "select");
  private readonly configMenu = byId("config", "select");

  constructor(onChange: () => void) {
    this.targetMenu.addEventListener("change", () => {
      this.target = this.targetMenu.value;
      onChange();
    });
    this.launchMenu.addEventListener("change", () => {
      this.choice = { launch: indexIn(this.launchMenu) };
      onChange();
    });
    this.configMenu.addEventListener("change", () => {
      this.choice = { ...this.choice, config: indexIn(this.configMenu) };
      onChange();
    });
  }

  setTargets(names: string[], initial: string): void {
    const options = names.map((name): [string, string] => [name, name]);
    setOptions(this.targetMenu, options, initial);
  }

  /** Shows the target that the service took, which for a link may not be the default. */
  showTarget(name: string): void {
    this.targetMenu.value = name;
  }

  /** Returns false when an edit has removed the chosen launch or config. The choice is then forgotten. */
  update({ launches }: Listing): boolean {
    const { launch, config } = this.choice;
    const configs = launches[launch ?? 0]?.configs ?? [];
    if ((launch !== undefined && launch >= launches.length) || (config !== undefined && config >= configs.length)) {
      this.choice = {};
      return false;
    }
    const launchOptions = launches.map(({ kernel, summary }, index): [string, string] => [
      launches.length > 1 ? String(index) : "",
      `${index}: ${kernel}, ${summary}`,
    ]);
    if (launches.length > 1) {
      launchOptions.unshift(["", `Run all ${launches.length}, show the first`]);
    }
    setOptions(this.launchMenu, launchOptions, launches.length > 1 ? String(launch ?? "") : "");
    const configOptions = configs.map((text, index): [string, string] => [String(index), `${index}: ${text}`]);
    setOptions(this.configMenu, configOptions, String(config ?? 0));
    this.configMenu.labels.forEach((label) => (label.hidden = configs.length === 0));
    this.bar.hidden = launches.length === 0;
    return true;
  }
}
