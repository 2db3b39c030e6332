// The output pane.
import { writeFileSync } from "node:fs";

import { expect, type Locator } from "@playwright/test";

import { test } from "./fixtures.ts";
import { fillScript } from "./programs.ts";
import { root, run } from "./tools.ts";

function tintOf(line: Locator): Promise<string | undefined> {
  return line.evaluate(({ className }: HTMLElement) => /tint-\d/.exec(className)?.[0]);
}

const stores = [
  ["sm_80", "Tile IR", /store %/],
  ["sm_80", "Passes", /store %/],
  ["sm_80", "Layouts", /store %/],
  ["sm_80", "Thread IR", /store\.global/],
  ["sm_80", "PTX", /st\.global/],
  ["sm_80", "SASS", /STG/],
  ["gfx942", "LLVM IR", /store /],
] as const;

test("in every stage, a source line and its code share a colour and lead to each other", async ({ playground }) => {
  await playground.paste(fillScript);
  const [first, store] = ["index = ", "tl.store"].map((hasText) =>
    playground.editor.locator(".cm-line", { hasText }),
  ) as [Locator, Locator];
  for (const [target, stage, instruction] of stores) {
    await playground.menu("Target").selectOption(target);
    await playground.press(stage);
    await store.click();
    const stored = playground.output.locator(".linked", { hasText: instruction }).first();
    await expect(async () => {
      await playground.page.keyboard.press("F8");
      await expect(stored, stage).toBeInViewport({ timeout: 500 });
    }).toPass();
    expect(await tintOf(stored), stage).toBe(await tintOf(store));
    expect(await tintOf(first), stage).not.toBe(await tintOf(store));

    // The store's tooltip may open over that line, even after the pointer has left. A move within the editor ends it.
    await expect(async () => {
      await playground.editor.hover({ position: { x: 2, y: 2 }, force: true });
      await first.hover({ timeout: 1000 });
    }).toPass();
    await expect(stored, stage).toHaveCount(0);
    await playground.output.locator(".cm-line", { hasText: instruction }).first().click();
    await expect(playground.editor.locator(".linked"), stage).toContainText("tl.store");
  }
});

test("code from an imported file leads to its tab", async ({ playground }) => {
  await playground.example("two_files.py");
  await playground.press("Tile IR");
  await playground.output.locator(".cm-line", { hasText: "%weight:" }).click();
  await expect(playground.editor.locator(".linked")).toContainText("weight = ");
});

test("the output is highlighted, and can be searched and downloaded", async ({ playground, page }) => {
  await playground.example("matmul.py");
  await playground.press("Find");
  await page.keyboard.type("wgmma.commit");
  await page.keyboard.press("Enter");
  await expect(playground.output.locator(".cm-searchMatch").first()).toBeInViewport();
  await expect(playground.output.locator(".code-keyword", { hasText: "wgmma" }).first()).toBeVisible();
  const text = run("tkc", ["matmul.py"], `${root}/examples`);
  expect(await playground.save("Download")).toEqual({ name: "matmul_kernel.sm_90a.ptx", text });
});

test("a pass shows what it changed", async ({ playground, page }) => {
  await playground.example("matmul.py");
  await playground.menu("Target").selectOption("sm_80");
  await playground.press("Passes");
  const pipelining = await playground
    .menu("Pass")
    .getByRole("option", { name: "schedule loops" })
    .getAttribute("value");
  await playground.menu("Pass").selectOption(pipelining);
  await expect(page.locator("#diff-summary")).toContainText(/copy_start 0 → \d/);
  expect(await playground.copy(playground.output)).toMatch(/^- .* = load /m);
  await page.getByRole("checkbox", { name: "Show what it changed" }).uncheck();
  expect(await playground.copy(playground.output)).toContain("copy_start");
  await playground.press("Previous pass");
  expect(await playground.copy(playground.output)).not.toContain("copy_start");
});

test("a diff compares two targets or two configs", async ({ playground, page }) => {
  const summary = page.locator("#diff-summary");
  await playground.example("matmul.py");
  await playground.press("Diff");
  await expect(summary).toContainText(/mma\.sync \d+ → 0/);
  expect(await playground.copy(playground.output)).toMatch(/^- \.target sm_80$[^]*^\+ \.target sm_90a$/m);
  await playground.menu("Other target").selectOption("");
  await expect(summary).toContainText("No changes");
  await playground.paste(fillScript);
  await expect(playground.status).toContainText("fill_kernel");
  await playground.menu("Other config").selectOption("1");
  await expect.poll(() => playground.copy(playground.output)).toContain("- .reqntid 256\n+ .reqntid 32\n");
});

test("the schedule is the one that tkc explains, and follows the grid", async ({ playground }, info) => {
  writeFileSync(info.outputPath("kernel.py"), fillScript);
  await playground.paste(fillScript);
  await playground.press("Schedule");
  await expect(playground.output).toContainText("merge=1 ");
  expect(await playground.copy(playground.output)).toBe(
    run("tkc", [info.outputPath("kernel.py"), "--emit", "schedule"]),
  );
  await playground.set("grid", "1000000");
  await expect(playground.output.locator(".cm-line").first()).toContainText(/merge=(?!1 )/);
});
