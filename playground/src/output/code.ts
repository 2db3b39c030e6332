// A stage's text, with the source line that each of its lines came from.
import type { Compiled, Origins, Stage } from "../../../web/protocol.ts";

export interface Origin {
  file: string;
  line: number;
}

export interface Code {
  lines: string[];
  origins: (Origin | undefined)[];
  /** In a diff, a class for each line. */
  marks?: (string | undefined)[];
}

export const noCode: Code = { lines: [], origins: [] };

function originAt(file: string | undefined, line: string | number | undefined): Origin | undefined {
  return file !== undefined && Number(line) > 0 ? { file, line: Number(line) } : undefined;
}

/** PTX and AMDGCN have `.file` and `.loc`, and SASS has comments. Each holds for the instructions after it. */
function assemblyOrigins(lines: string[]): Code["origins"] {
  const files = new Map<string, string>();
  for (const line of lines) {
    const [, number, name] = /^\s*\.file\s+(\d+)\s.*?"([^"]*)"[^"]*$/.exec(line) ?? [];
    if (number && name) {
      files.set(number, name);
    }
  }
  let current: Origin | undefined;
  return lines.map((line) => {
    const [, number, row] = /^\s*\.loc\s+(\d+)\s+(\d+)/.exec(line) ?? [];
    const [, name, sassRow] = /^\s*\/\/## File "(.*?)", line (\d+)/.exec(line) ?? [];
    if (number ?? name) {
      current = originAt(name ?? files.get(number ?? ""), row ?? sassRow);
    } else if (/^(}|\.Lfunc_end|\s*\.(section|func|file)\b)/.test(line)) {
      current = undefined;
    }
    return /^\s+\S/.test(line) ? current : undefined;
  });
}

/** An instruction's `!dbg` leads to a location, that to a scope, and that to a file. */
function llvmOrigins(lines: string[]): Code["origins"] {
  const nodes = new Map(
    lines.filter((line) => line.startsWith("!")).map((line) => [line.slice(0, line.indexOf(" ")), line]),
  );
  const follow = (text: string | undefined, link: RegExp): string | undefined =>
    nodes.get(link.exec(text ?? "")?.[1] ?? "");
  return lines.map((line) => {
    const location = follow(line, /, !dbg (!\d+)/);
    const file = follow(follow(location, /scope: (!\d+)/), /file: (!\d+)/);
    return originAt(/filename: "([^"]*)"/.exec(file ?? "")?.[1], /line: (\d+)/.exec(location ?? "")?.[1]);
  });
}

function withOrigins(text: string, origins: Origins, { files }: Compiled): Code {
  return {
    lines: text.split("\n"),
    origins: origins.map((origin) => (origin ? originAt(files[origin[0]], origin[1]) : undefined)),
  };
}

export function codeOf(compiled: Compiled, stage: Stage): Code {
  const text = compiled.output[stage] ?? "";
  const given = compiled.origins[stage];
  if (given) {
    return withOrigins(text, given, compiled);
  }
  const lines = text.split("\n");
  return { lines, origins: stage === "llvm" ? llvmOrigins(lines) : assemblyOrigins(lines) };
}

export function codeAfterPass(compiled: Compiled, index: number): Code {
  const pass = compiled.passes[index];
  return pass ? withOrigins(pass.text, pass.origins, compiled) : noCode;
}
