import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";

import { defineConfig, type Plugin, transformWithOxc } from "vite";

/** Writes the service worker, with the list of the site's files and a version that changes with any of them. */
function serviceWorker(): Plugin {
  return {
    name: "service-worker",
    enforce: "post",
    async generateBundle(_, bundle) {
      const hash = createHash("sha256");
      Object.values(bundle).forEach((file) => hash.update(file.type === "chunk" ? file.code : file.source));
      const site = { version: hash.digest("hex").slice(0, 16), files: Object.keys(bundle) };
      const file = path.join(import.meta.dirname, "service_worker.ts");
      const { code } = await transformWithOxc(readFileSync(file, "utf8"), file);
      const source = `const site = ${JSON.stringify(site)};\n${code}`;
      this.emitFile({ type: "asset", fileName: "service_worker.js", source });
    },
  };
}

export default defineConfig({
  // Relative addresses let the site be hosted under any path.
  base: "./",
  build: { outDir: "../build/web", emptyOutDir: true, target: "es2023", chunkSizeWarningLimit: 1000 },
  // Browsers start only a classic worker in a page that was opened from a file.
  worker: { format: "iife" },
  plugins: [serviceWorker()],
});
