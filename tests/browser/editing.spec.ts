import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { fillDefinitions, fillScript } from "./programs.ts";
import { exampleNames, root, run } from "./tools.ts";

test("the page shows the PTX that tkc prints, for the chosen target and stage", async ({ playground }) => {
  await expect(playground.menu("Example").getByRole("option")).toHaveText(["Examples", ...exampleNames]);
  await playground.menu("Example").selectOption("matmul.py");
  await playground.menu("Target").selectOption("sm_75");
  const native = (...words: string[]): string =>
    run("tkc", ["matmul.py", "--target", "sm_75", ...words], `${root}/examples`);
  await expect.poll(() => playground.copy(playground.output)).toBe(native());
  await playground.press("Tile IR");
  await expect.poll(() => playground.copy(playground.output)).toBe(native("--emit", "ir"));
});

test("an error is underlined in place, and goes when it is fixed", async ({ playground, page }) => {
  await playground.paste(fillScript.replace("tl.arange(0", "tl.arrange(0"));
  await expect(playground.problems).toContainText(/:8:\d+: error: .*arrange/);
  await expect(playground.problems).toContainText(/help: .*\barange\b/);
  await expect(page.locator(".cm-lintRange-error")).toContainText("arrange");
  await playground.paste(fillScript);
  await expect(playground.status).toContainText("fill_kernel");
  await expect(playground.problems).toBeHidden();
  await expect(page.locator(".cm-lintRange-error")).toHaveCount(0);
});

test("an underline stays on its word after characters of two UTF-16 units", async ({ playground, page }) => {
  await playground.paste(fillScript.replace("    tl.store(out +", '    note = "🙂🙂é"; tl.store(missing +'));
  await expect(page.locator(".cm-lintRange-error")).toHaveText("missing");
});

test("a syntax error is shown, and Share refuses with it", async ({ playground, page }) => {
  await playground.paste("def kernel(:\n");
  await expect(playground.problems).toContainText(":1:11: error: '(' is never closed");
  await playground.press("Share");
  await expect(playground.status).toHaveText("Does not compile");
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("a call reaches the kernels of a file that launches nothing, in each config", async ({ playground, page }) => {
  await playground.paste(fillDefinitions);
  await expect(page.locator("#no-output")).toContainText("fill_kernel(out, n, BLOCK: constexpr)");
  await page.getByRole("textbox", { name: "Call" }).fill("fill(1000)");
  await expect(playground.status).toContainText("grid 16 × 1 × 1 · 32 threads");
  await playground.menu("Config").selectOption("1");
  await expect(playground.status).toContainText("grid 4 × 1 × 1 · 256 threads");
});

test("a chosen launch that an edit removes is forgotten", async ({ playground }) => {
  await playground.paste(`${fillDefinitions}fill(64)\nfill(640)\n`);
  await playground.menu("Launch").selectOption("1");
  await expect(playground.status).toContainText("grid 10 ×");
  await playground.paste(`${fillDefinitions}fill(128)\n`);
  await expect(playground.status).toContainText("grid 2 ×");
});

test("the draft survives a reload", async ({ playground, page }) => {
  await playground.paste(fillScript);
  await expect(playground.status).toContainText("fill_kernel");
  await page.reload();
  await expect(playground.status).toContainText("fill_kernel");
  expect(await playground.copy(playground.editor)).toBe(fillScript);
});

test("nesting just inside the limits fits the browser's stack", async ({ playground }) => {
  const helper = `@triton.jit
def deep(x, n: tl.constexpr):
    if n > 0:
        for i in range(2):
            x = tl.abs(deep(x, n - 1)) + 1
    return x

@triton.autotune`;
  const value = `deep(index, 90) + ${"tl.abs(".repeat(150)}index${")".repeat(150)}`;
  await playground.paste(fillScript.replace("@triton.autotune", helper).replace("index * 3", value));
  await expect(playground.status).toContainText("fill_kernel");
});

const nestings = {
  brackets: `x = ${"(".repeat(5000)}1${")".repeat(5000)}\n`,
  operators: `${fillDefinitions}fill(${"1 + ".repeat(20000)}1)\n`,
  "host calls": `${fillDefinitions}def deep(n):\n    return deep(n + 1) + 1\nfill(deep(0))\n`,
  "kernel calls": fillScript
    .replace("index * 3", "deep(index)")
    .replace("@triton.autotune", "@triton.jit\ndef deep(x):\n    return deep(x) + 1\n\n@triton.autotune"),
};

for (const [what, text] of Object.entries(nestings)) {
  test(`deeply nested ${what} get a located message before the browser's stack runs out`, async ({ playground }) => {
    await playground.paste(text);
    await expect(playground.problems).toContainText(/\.py:\d+:\d+: (error|remark):/);
    await playground.paste(fillScript);
    await expect(playground.status).toContainText("fill_kernel");
  });
}
