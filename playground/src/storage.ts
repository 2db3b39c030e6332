// What survives a reload. Storage may be full or forbidden, and the page must work without it.
import type { Pairing } from "../../web/agent.ts";
import type { Program, SourceFile } from "./program.ts";

export interface Work {
  program: Program;
  /** In milliseconds since 1970. */
  saved: number;
}

interface Stored {
  pairing: Pairing;
  theme: string;
  sourceWidth: number;
  /** What this tab shows, which need not be a work. */
  tab: { page: string; program: Program; target: string | undefined; work: { id: string; saved: number } | undefined };
  /** The one work that the first version of the page kept. */
  draft: SourceFile & { call: string; files: Record<string, string> };
  [id: `work.${string}`]: Work;
}

const prefix = "tilekern.1.";

function storageFor(key: keyof Stored): Storage {
  return key === "tab" ? sessionStorage : localStorage;
}

export function recall<K extends keyof Stored>(key: K): Stored[K] | undefined {
  try {
    return (JSON.parse(storageFor(key).getItem(prefix + key) ?? "null") as Stored[K] | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Without a value, forgets the key. Returns whether it worked. */
export function remember<K extends keyof Stored>(key: K, value: Stored[K] | undefined): boolean {
  try {
    if (value === undefined) {
      storageFor(key).removeItem(prefix + key);
    } else {
      storageFor(key).setItem(prefix + key, JSON.stringify(value));
    }
    return true;
  } catch {
    return false;
  }
}

export function workIds(): string[] {
  try {
    const start = `${prefix}work.`;
    return Object.keys(localStorage).flatMap((key) => (key.startsWith(start) ? [key.slice(start.length)] : []));
  } catch {
    return [];
  }
}
