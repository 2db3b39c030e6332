// The differences between two texts of code, as one text.
import { diff } from "@codemirror/merge";

import { plural } from "../dom.ts";
import type { Code } from "./code.ts";

const contextLines = 3;
const timeoutMs = 300;

export interface Difference {
  code: Code;
  added: number;
  removed: number;
  /** The operations whose counts changed, the largest change first. */
  operations: { name: string; before: number; after: number }[];
}

/** One new instruction renumbers every register after it, so the numbers of registers, labels and values do not count. */
function essence(line: string): string {
  return line
    .replace(/\/\*.*?\*\/|, !dbg !\d+/g, "")
    .replace(/([%$][\w$.]*?)~?\d+\b/g, "$1")
    .replace(/\b(U?[RP]|[vsaL]|\.L\w*_)(\d+\b|\[\d+:\d+\])/g, "$1")
    .trim();
}

function withoutLocations({ lines, origins }: Code): Code {
  const kept = [...lines.keys()].filter((index) => !/^\s*(\.loc\b|\/\/## |$)|^!\d/.test(lines[index] ?? ""));
  return { lines: kept.map((index) => lines[index] ?? ""), origins: kept.map((index) => origins[index]) };
}

/** Each distinct line becomes one character, so that a diff of characters is one of lines. */
function spell({ lines }: Code, letters: Map<string, string>): string {
  const firstSurrogate = 0xd800;
  const letterOf = (key: string): string => {
    const letter = letters.get(key) ?? String.fromCharCode(letters.size % firstSurrogate);
    letters.set(key, letter);
    return letter;
  };
  return lines.map((line) => letterOf(essence(line))).join("");
}

/** As in "ld.global", "mma.sync" and "v_add_f32": enough to tell kinds of work apart. */
function countOperations({ lines }: Code): Map<string, number> {
  const counts = new Map<string, number>();
  for (const line of lines.filter((text) => /^\s/.test(text))) {
    const name = /^(?:%.*? = |@\S+ +)?([A-Za-z]\w*(?:\.(?![bfsu]\d|rn|lo\b)[a-z]\w+)?)/.exec(essence(line))?.[1];
    if (name) {
      counts.set(name, (counts.get(name) ?? 0) + 1);
    }
  }
  return counts;
}

function changedOperations(before: Code, after: Code): Difference["operations"] {
  const [old, now] = [countOperations(before), countOperations(after)];
  const all = [...new Set([...old.keys(), ...now.keys()])].map((name) => ({
    name,
    before: old.get(name) ?? 0,
    after: now.get(name) ?? 0,
  }));
  // What only one side has says the most.
  const weight = (count: (typeof all)[number]): number =>
    Math.abs(count.after - count.before) * (count.after * count.before === 0 ? 16 : 1);
  return all.filter((count) => weight(count) > 0).sort((a, b) => weight(b) - weight(a));
}

export function compare(wholeBefore: Code, wholeAfter: Code): Difference {
  const [before, after] = [withoutLocations(wholeBefore), withoutLocations(wholeAfter)];
  const letters = new Map<string, string>();
  const changes = diff(spell(before, letters), spell(after, letters), { timeout: timeoutMs });
  const code: Required<Code> = { lines: [], origins: [], marks: [] };
  const push = (text: string, mark?: string, origin?: Code["origins"][number]): void => {
    code.lines.push(text);
    code.marks.push(mark);
    code.origins.push(origin);
  };
  const copy = (side: Code, from: number, to: number, sign: string, mark?: string): number => {
    side.lines.slice(from, to).forEach((line, index) => push(`${sign} ${line}`, mark, side.origins[from + index]));
    return to - from;
  };
  const copyUnchanged = (from: number, to: number): void => {
    const [head, tail] = [from === 0 ? 0 : from + contextLines, to === after.lines.length ? to : to - contextLines];
    if (changes.length > 0 && tail - head > contextLines) {
      copy(after, from, head, " ");
      push(`// ${plural(tail - head, "unchanged line")}`, "skipped");
      copy(after, tail, to, " ");
    } else {
      copy(after, from, to, " ");
    }
  };
  let [position, added, removed] = [0, 0, 0];
  for (const { fromA, toA, fromB, toB } of changes) {
    copyUnchanged(position, fromB);
    removed += copy(before, fromA, toA, "-", "removed");
    added += copy(after, fromB, toB, "+", "added");
    position = toB;
  }
  copyUnchanged(position, after.lines.length);
  return { code, added, removed, operations: changedOperations(before, after) };
}
