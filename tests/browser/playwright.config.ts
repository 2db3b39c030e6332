import { defineConfig } from "@playwright/test";

import { findChromium } from "./tools.ts";

export default defineConfig({
  outputDir: "../../build/playwright",
  workers: 1,
  // Generous, since nothing here tests speed and CI machines are shared.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    permissions: ["clipboard-read", "clipboard-write"],
    // Requests that pass through one cannot be watched. The test of offline use allows it.
    serviceWorkers: "block",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] },
  },
});
