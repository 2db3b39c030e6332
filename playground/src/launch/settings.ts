// What the user has chosen and changed in the launch panel.
import type { Choice, Listing } from "../../../web/protocol.ts";

/** A value typed over a parameter or an option. */
export interface Edit {
  name: string;
  text: string;
  /** Unlike a constexpr or an option, an input changes what the result should be. */
  isInput: boolean;
}

export interface LaunchSettings {
  /** Among the script's launches. Without it, all are run and the first is shown. */
  index?: number;
  /** The kernel to launch with guessed arguments, in place of the script's launches. */
  guess?: string;
  config?: number;
  grid?: number[];
  edits: Edit[];
}

export const optionNames = ["num_warps", "num_stages"] as const;

const torchTypes = new Map([
  ["i1", "bool"],
  ["bf16", "bfloat16"],
  ["fp8e4nv", "float8_e4m3fn"],
  ["fp8e5", "float8_e5m2"],
]);

/** A tensor may be written as the panel shows it, "fp16[64, 32]", and with what fills it. All else is Python. */
export function toPython(text: string): string {
  const [, type = "", shape = "", chosen] =
    /^(b?f\w+|[iu]\d+)\[([\d\s,*+]*)\]\s*(zeros|ones|rand|randn|arange)?$/.exec(text) ?? [];
  if (!type) {
    return text;
  }
  const dtype = torchTypes.get(type) ?? type.replace(/^fp/, "float").replace(/^i/, "int").replace(/^u/, "uint");
  const fill = chosen ?? (/^[iu]/.test(type) ? "zeros" : "randn");
  const values =
    fill === "arange"
      ? `torch.arange(torch.empty([${shape}]).numel(), device="cuda").reshape([${shape}])`
      : `torch.${fill}([${shape}], device="cuda")`;
  return `${values}.to(torch.${dtype})`;
}

export function choiceOf({ index, config, grid, edits }: LaunchSettings): Choice {
  const settings = (inputs: boolean): string[] =>
    edits.filter(({ isInput }) => isInput === inputs).map(({ name, text }) => `${name}=${toPython(text)}`);
  return { launch: index, config, grid, defines: settings(false), inputs: settings(true) };
}

/** Empty text takes the edit back. */
export function withEdit(settings: LaunchSettings, edit: Edit): LaunchSettings {
  const others = settings.edits.filter(({ name }) => name !== edit.name);
  return { ...settings, edits: edit.text ? [...others, edit] : others };
}

export interface Parameter {
  name: string;
  isConstexpr: boolean;
}

export function parametersOf(listing: Listing, kernel: string | undefined): Parameter[] {
  const texts = listing.kernels.findLast(({ name }) => name === kernel)?.parameters ?? [];
  return texts.map((text) => ({ name: text.replace(/:.*/, ""), isConstexpr: text.endsWith(": constexpr") }));
}

/** Without the launch, config or parameters that an edit of the source has removed. The same object if none has been. */
export function stillValid(settings: LaunchSettings, listing: Listing): LaunchSettings {
  const { index, guess, config, edits } = settings;
  const launch = listing.launches[index ?? 0];
  if ((index !== undefined && !launch) || (guess && !listing.kernels.some(({ name }) => name === guess))) {
    return { edits: [] };
  }
  if (!launch) {
    return settings;
  }
  const names = [...optionNames, ...parametersOf(listing, launch.kernel).map(({ name }) => name)];
  const kept = edits.filter(({ name }) => names.includes(name));
  const configIsGone = config !== undefined && config >= launch.configs.length;
  return configIsGone || kept.length < edits.length
    ? { ...settings, config: configIsGone ? undefined : config, edits: kept }
    : settings;
}
