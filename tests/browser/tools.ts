// The native programs and the files that the tests use.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";

export const root = path.resolve(import.meta.dirname, "../..");
export const exampleNames = readdirSync(path.join(root, "examples")).filter((name) => name.endsWith(".py"));

export function readExample(name: string): string {
  return readFileSync(path.join(root, "examples", name), "utf8");
}

export function findOnPath(names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
}

export function findChromium(): string {
  const found = process.env.TILEKERN_CHROMIUM || findOnPath(["chromium", "chromium-browser", "google-chrome"]);
  if (!found) {
    throw new Error("The browser tests need Chromium: install it, or set TILEKERN_CHROMIUM to its path.");
  }
  return found;
}

export function programPath(name: "tkc" | "tkrun"): string {
  return path.join(process.env.TILEKERN_BIN ?? path.join(root, "build/bin"), name);
}

/** The program's standard output. Throws unless it succeeds. */
export function run(name: "tkc" | "tkrun", words: string[], cwd = root): string {
  return execFileSync(programPath(name), words, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
}
