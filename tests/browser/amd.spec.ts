// AMD targets in the page, served as plain files with no agent, and the code generator's module against the native one.
import { readFileSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { expect } from "@playwright/test";

import { codeGenerator } from "../../web/codegen.ts";
import { testHosted as test } from "./fixtures.ts";
import { site } from "./servers.ts";
import { exampleNames, root, run } from "./tools.ts";

const examples = path.join(root, "examples");
const status = JSON.parse(readFileSync(path.join(site, "codegen/status.json"), "utf8")) as { file?: string };

function native(name: string, target: string, stage: string): string {
  return run("tkc", [name, "--target", target, "--emit", stage], examples);
}

test("the page shows the LLVM IR and the progress while the module is being built", async ({ playground, page }) => {
  let json: object = { state: "building", step: "compiling LLVM", done: 225, total: 900 };
  await page.route("**/codegen/status.json", (route) => route.fulfill({ json }));
  const notice = page.locator("#codegen-notice");
  await playground.example("add.py");
  await playground.menu("Target").selectOption("gfx942");
  await expect(notice).toContainText("compiling LLVM, 225 of 900 files");
  await expect(notice.getByRole("progressbar")).toHaveAttribute("value", "0.25");
  await expect.poll(() => playground.copy(playground.output)).toBe(native("add.py", "gfx942", "llvm"));

  json = { state: "failed", message: "the disk is full" };
  await expect(notice).toContainText("the disk is full");
  json = { state: "absent" };
  await playground.press("Try again");
  await expect(notice).toContainText("built without it");

  await playground.menu("Target").selectOption("sm_80");
  await expect(notice).toBeHidden();
  await expect(playground.output).toContainText(".target sm_80");
});

test.describe("with the module", () => {
  test.skip(!status.file, "the browser's AMD code generator is not built: ./dev build codegen-wasm");
  const wasm = (): Buffer<ArrayBuffer> => readFileSync(path.join(site, "codegen", status.file ?? ""));

  test("matmul compiles to MFMA instructions as it does natively", async ({ playground, page }) => {
    const downloads: string[] = [];
    page.on("request", (request) => /codegen\/.*wasm/.test(request.url()) && downloads.push(request.url()));
    const expected = native("matmul.py", "gfx942", "amdgcn");
    expect(expected).toContain("v_mfma_");
    for (const visit of ["first", "second"]) {
      await playground.open();
      await playground.example("matmul.py");
      expect(downloads).toHaveLength(visit === "first" ? 0 : 1);
      await playground.menu("Target").selectOption("gfx942");
      await expect(playground.status).toContainText(/VGPRs.*SGPRs.*occupancy \d/);
      expect(await playground.copy(playground.output)).toBe(expected);
      await expect(page.locator("#codegen-notice")).toBeHidden();
      expect(downloads).toHaveLength(1);
    }

    const times: string[] = [];
    for (let repeat = 0; repeat < 5; repeat++) {
      await playground.press("Tile IR");
      await expect(playground.status).not.toContainText(/VGPRs|Compiling/);
      await playground.press("AMDGCN");
      await expect(playground.status).toContainText("VGPRs");
      times.push((await playground.status.innerText()).replace(/.*compiled in /, ""));
    }
    console.log(`warm compiles of matmul.py for gfx942: ${times.join(", ")}`);
  });

  test("every example gives the same AMDGCN in both builds, for every chip", async () => {
    const generate = codeGenerator(await WebAssembly.compile(wasm()));
    for (const name of exampleNames) {
      for (const chip of ["gfx90a", "gfx942", "gfx1100", "gfx1201"]) {
        expect(generate(chip, native(name, chip, "llvm")).output, `${name} ${chip}`).toBe(native(name, chip, "amdgcn"));
      }
    }
  });

  test("a failure inside LLVM is reported, and the next compile is unharmed", async () => {
    const generate = codeGenerator(await WebAssembly.compile(wasm()));
    const failures = JSON.parse(readFileSync(path.join(root, "tests/commands/llvm_failures.json"), "utf8")) as {
      ir: string[];
      reason: string;
    }[];
    for (const { ir, reason } of failures) {
      const { succeeded, output } = generate("gfx942", ir.join("\n"));
      expect([succeeded, output]).toEqual([false, expect.stringContaining(reason)]);
      expect(generate("gfx942", native("add.py", "gfx942", "llvm")).output).toBe(native("add.py", "gfx942", "amdgcn"));
    }
  });

  test("the module is at most 8 MB gzipped", () => {
    expect(gzipSync(wasm()).length).toBeLessThanOrEqual(8_000_000);
  });
});
