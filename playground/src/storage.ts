// What survives a reload. Storage may be full or forbidden, and the page must work without it.
import type { Pairing } from "../../web/agent.ts";
import type { Program } from "./program.ts";

interface Stored {
  draft: Program;
  pairing: Pairing;
}

export function recall<K extends keyof Stored>(key: K): Stored[K] | undefined {
  try {
    return (JSON.parse(localStorage.getItem(`tilekern.1.${key}`) ?? "null") as Stored[K] | null) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember<K extends keyof Stored>(key: K, value: Stored[K]): void {
  try {
    localStorage.setItem(`tilekern.1.${key}`, JSON.stringify(value));
  } catch {
    // It lasts as long as the page, then.
  }
}
