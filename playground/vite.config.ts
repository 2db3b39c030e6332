import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let the site be hosted under any path.
  base: "./",
  build: { outDir: "../build/web", emptyOutDir: true, target: "es2023", chunkSizeWarningLimit: 1000 },
  worker: { format: "es" },
});
