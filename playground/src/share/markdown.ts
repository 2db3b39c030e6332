// A report to paste into an issue. Whatever came from the program stands in a fence, where it stays text.
import type { Response } from "../../../web/protocol.ts";
import { diagnosticsOf } from "../editor/problems.ts";
import type { SourceFile } from "../program.ts";

/** What GitHub allows in an issue, less some room for the author's own words. */
const maxLength = 60_000;

export interface Report {
  link: string;
  files: SourceFile[];
  /** The launch, and the last error or result. */
  facts: string;
}

export function factsOf(response: Response<"compile"> | undefined, lastResult: string): string {
  const lines = diagnosticsOf(response ?? {}).map(({ rendered }) => rendered.trimEnd());
  if (response?.compiled) {
    const { kernel, grid, arguments: values, target, options } = response.compiled;
    const settings = Object.entries(values).map(([name, value]) => `${name}=${value}`);
    lines.unshift(
      `${kernel}[${grid.join(", ")}](${settings.join(", ")})`,
      `target ${target}, num_warps=${options.num_warps}, num_stages=${options.num_stages}`,
    );
  }
  return [...lines, lastResult].join("\n");
}

/** Only a run of backticks as long as the fence could close it. */
function fenced(language: string, text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

export function markdownOf({ link, files, facts }: Report): string {
  const opening =
    link.length < maxLength / 2
      ? `[Open in the Tilekern playground](<${link}>), or run that link with \`tkrun\`.`
      : "The repro is too large for a link. It is attached as a `.tk.json`, which the Tilekern playground and `tkrun` open.";
  const head = `${opening}\n\n${fenced("text", facts.slice(0, maxLength / 4))}\n`;
  const sources = files.map(({ name, text }) => fenced("python", `# ${name.replace(/\s/g, " ")}\n${text}`));
  const whole = `${head}\n<details><summary>Source</summary>\n\n${sources.join("\n\n")}\n\n</details>\n`;
  return whole.length <= maxLength ? whole : head;
}
