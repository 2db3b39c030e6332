import { existsSync } from "node:fs";
import path from "node:path";

import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => path.join(folder, name)),
  );
  const found = process.env.TILEKERN_CHROMIUM || candidates.find(existsSync);
  if (!found) {
    throw new Error("The browser tests need Chromium: install it, or set TILEKERN_CHROMIUM to its path.");
  }
  return found;
}

export default defineConfig({
  outputDir: "../../build/playwright",
  workers: 1,
  // Generous, since nothing here tests speed and CI machines are shared.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] },
  },
});
