// The launch panel: which launch is shown, and its values.
import type { Compiled, Listing, Response } from "../../../web/protocol.ts";
import { byId, type MenuItem, setOptions } from "../dom.ts";
import type { Program } from "../program.ts";
import type { Answered, Proposal } from "./proposal.ts";
import { type LaunchSettings, optionNames, parametersOf, withEdit } from "./settings.ts";
import { type Field, type OnValue, showFields } from "./value_fields.ts";

export interface LaunchListener {
  /** `changesInput` says that an input was typed over. */
  onSettings(settings: LaunchSettings, changesInput: boolean): void;
  onCall(call: string): void;
  onTarget(target: string | undefined): void;
}

const usualCall = "Host code, for a file that only defines functions: f(torch.randn(64, 128))";

function parseGrid(text: string): number[] | undefined {
  return /^\(?\s*\d+(\s*[,×x]\s*\d+){0,2}\s*,?\s*\)?$/.test(text) ? text.match(/\d+/g)?.map(Number) : undefined;
}

function launchItems({ kernels, launches }: Listing, proposal: Proposal | undefined, chosen: boolean): MenuItem[] {
  const guesses = kernels.map(({ name }): MenuItem => [`guess ${name}`, `${name}, with guessed arguments`]);
  if (proposal?.guessed) {
    return chosen ? [["", "The script's own launches"], ...guesses] : guesses;
  }
  const single = launches.map(({ kernel }): MenuItem => ["", kernel]);
  const several = launches.map(({ kernel, summary, problem }, index): MenuItem => [
    String(index),
    `${index}: ${kernel}, ${summary || problem}`,
  ]);
  const none: MenuItem[] = [["", launches.length > 1 ? `Run all ${launches.length}, show the first` : "No launch"]];
  return [...(launches.length === 1 ? single : [...none, ...several]), ...guesses];
}

export class LaunchPanel {
  private readonly listener: LaunchListener;
  private readonly launchMenu = byId("launch", "select");
  private readonly configMenu = byId("config", "select");
  private readonly targetMenu = byId("target", "select");
  private readonly call = byId("call", "input");
  private readonly reset = byId("reset-launch", "button");
  private readonly note = byId("launch-note", "p");
  private settings: LaunchSettings = { edits: [] };
  /** The launch that an edit applies to, when there are several. */
  private shownIndex: number | undefined;
  private lastCompiled: Compiled | undefined;

  constructor(listener: LaunchListener) {
    this.listener = listener;
    this.targetMenu.addEventListener("change", () => listener.onTarget(this.targetMenu.value || undefined));
    this.call.addEventListener("input", () => listener.onCall(this.call.value));
    this.launchMenu.addEventListener("change", () => {
      const { value } = this.launchMenu;
      const chosen = value.startsWith("guess ")
        ? { guess: value.slice("guess ".length) }
        : { index: value ? Number(value) : undefined };
      listener.onSettings({ ...chosen, edits: [] }, false);
    });
    this.configMenu.addEventListener("change", () => {
      // The config's own values would otherwise stay hidden under those typed over the last one's.
      const set: string[] = this.configMenu.selectedOptions[0]?.text.match(/\w+(?==)/g) ?? [];
      const edits = this.settings.edits.filter(({ name }) => !set.includes(name));
      listener.onSettings({ ...this.settings, config: Number(this.configMenu.value), edits }, false);
    });
    this.reset.addEventListener("click", () =>
      listener.onSettings({ ...this.settings, grid: undefined, edits: [] }, false),
    );
  }

  /** Without a choice, the page compiles for `usual`, and a GPU runs the code that suits it. */
  setTargets(names: string[], usual: string, chosen: string | undefined): void {
    setOptions(this.targetMenu, [["", `auto: ${usual}`], ...names.map((name): MenuItem => [name, name])], chosen ?? "");
  }

  showProgram({ call, repro, launch }: Program): void {
    this.settings = launch;
    if (this.call.value !== call) {
      this.call.value = call;
    }
    this.call.disabled = repro !== undefined;
    this.reset.hidden = launch.edits.length === 0 && !launch.grid;
  }

  /** Forgets the last program's values. */
  clear(): void {
    this.lastCompiled = undefined;
    this.note.hidden = true;
    this.showValues([]);
  }

  /** After an error, the last values stay. */
  showAnswer(
    program: Program,
    { response: { listing, compiled }, proposal, subject }: Answered<Response<"compile">>,
  ): void {
    this.targetMenu.value = subject.target ?? "";
    if (!listing) {
      return;
    }
    const { index, config, guess } = this.settings;
    const shown = index ?? compiled?.launch ?? 0;
    const launch = listing.launches[shown];
    const kernel = proposal?.guessed?.kernel ?? launch?.kernel;
    const several = listing.launches.length > 1;
    this.shownIndex = several ? shown : undefined;
    this.lastCompiled = compiled ?? (this.lastCompiled?.kernel === kernel ? this.lastCompiled : undefined);

    const items = launchItems(program.repro ? { ...listing, kernels: [] } : listing, proposal, guess !== undefined);
    setOptions(this.launchMenu, items, proposal?.guessed ? `guess ${kernel}` : several ? String(index ?? "") : "");
    const configs = launch?.configs ?? [];
    setOptions(
      this.configMenu,
      configs.map((text, number) => [String(number), `${number}: ${text}`]),
      String(config ?? 0),
    );
    this.configMenu.labels.forEach((label) => (label.hidden = configs.length === 0));
    this.call.placeholder = proposal && !proposal.guessed ? proposal.call : usualCall;
    this.showNote(proposal, compiled ? launch?.problem : undefined);
    this.showValues(kernel ? this.fieldsOf(program, listing, kernel, proposal) : []);
  }

  private showNote(proposal: Proposal | undefined, problem: string | undefined): void {
    const origin = proposal?.guessed
      ? "No host code launches this kernel, so the marked values are guesses. Type over them, or write a call."
      : proposal && "This file launches nothing, so the launch comes from one of its tests, called as shown below.";
    this.note.textContent = [origin, problem && `It compiles but cannot run: ${problem}.`].filter(Boolean).join(" ");
    this.note.hidden = !this.note.textContent;
  }

  private fieldsOf(program: Program, listing: Listing, kernel: string, proposal: Proposal | undefined): Field[] {
    const compiled = this.lastCompiled;
    const actual = new Map(Object.entries(compiled?.arguments ?? {}));
    const field = (name: string, kind: Field["kind"], value: string): Field => {
      const typed = this.settings.edits.find((edit) => edit.name === name)?.text;
      const guessed = proposal?.guessed?.values.get(name);
      return { name, kind, value: typed ?? guessed ?? value, state: typed ? "edited" : guessed ? "guess" : "" };
    };
    const { grid } = this.settings;
    const counts = (grid ?? compiled?.grid ?? []).join(", ");
    const options = optionNames.map((name) => {
      const [asked, used] = [compiled?.options[name], compiled?.used?.[name]];
      return {
        ...field(name, "option", String(asked ?? "")),
        hint: used === undefined || used === asked ? "" : `uses ${used}`,
      };
    });
    const parameters = parametersOf(listing, kernel)
      .filter(({ name }) => !optionNames.some((option) => option === name))
      .map(({ name, isConstexpr }) => field(name, isConstexpr ? "constexpr" : "input", actual.get(name) ?? ""))
      .map((made) => ({ ...made, locked: made.value.includes("[") && program.repro?.hasHostCode === false }));
    return [
      { name: "grid", kind: "grid", value: counts, state: grid ? "edited" : proposal?.guessed ? "guess" : "" },
      ...options,
      ...parameters,
    ];
  }

  private showValues(fields: Field[]): void {
    showFields(
      byId("launch-options", "div"),
      fields.filter(({ kind }) => kind !== "input"),
      this.onValue,
    );
    showFields(
      byId("launch-arguments", "div"),
      fields.filter(({ kind }) => kind === "input"),
      this.onValue,
    );
  }

  private readonly onValue: OnValue = ({ name, kind }, text) => {
    const settings = { ...this.settings, index: this.shownIndex };
    if (kind !== "grid") {
      this.listener.onSettings(withEdit(settings, { name, text, isInput: kind === "input" }), kind === "input");
    } else if (text && !parseGrid(text)) {
      return "A grid is one to three counts, such as 8, 4.";
    } else {
      this.listener.onSettings({ ...settings, grid: parseGrid(text) }, false);
    }
    return "";
  };
}
