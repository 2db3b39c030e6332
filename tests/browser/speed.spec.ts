// The Speed tab, and the tutorial's way from a wrong, slow kernel to a right, fast one.
import { readFileSync } from "node:fs";

import { expect, type Locator, type Page } from "@playwright/test";

import type { Response } from "../../web/protocol.ts";
import { test, testWithGpu } from "./fixtures.ts";
import { fillScript } from "./programs.ts";

const read = (path: string): string => readFileSync(new URL(path, import.meta.url), "utf8");
const linear = /```python\n(# linear\.py.*?)```/s.exec(read("../../docs/tutorial.md"))?.[1] ?? "";
const reportOf = (page: Page): Locator => page.getByRole("region", { name: "Speed report" });

test("the tutorial's kernel is made right, and then fast", async ({ playground, page }) => {
  await playground.paste(linear);
  await playground.press("Debug");
  await page.locator("#debug-output .wrong[aria-current=true]").click();
  const origin = page.getByRole("list", { name: "Origin" });
  for (const [name, line] of Object.entries({ total: 16, w: 15 })) {
    await origin.getByTitle(`Go to where ${name} was made`).getByText(`line ${line}`).first().click();
    await expect(page.locator(".position")).toContainText(`line ${line}`);
  }
  await expect(origin).toContainText(/w_ptr \+ n \* Nat \[0, 1] = &w_ptr\[32, 128].*nat \[0, 1] = 65/);

  const right = linear.replace("w_ptr + n * N", "w_ptr + n * K").replace("(128, 128, 256)", "(2048, 2048, 512)");
  await playground.press("Speed");
  await playground.paste(right);
  const report = reportOf(page);
  await expect(report).toContainText(/[1-9]\d\d MB moved, 21 MB distinct/);
  await expect(report).toContainText("(estimated)");
  await report.getByRole("listitem").filter({ hasText: "tensor cores" }).getByRole("button").click();
  await expect.poll(() => page.evaluate(() => getSelection()?.toString())).toContain("tl.dot");

  await playground.paste(right.replace(/tl.dot\(.*/, "tl.dot(x, w)").replace("BLOCK=16", "BLOCK=128"));
  await expect(report).toContainText("83.9 MB moved");
  await expect(report).not.toContainText("Advice");
  await playground.menu("Target").selectOption("sm_80");
  await expect(report).toContainText("Predicted on A100");
});

test("a report's source stays text, a link opens on it, and an error dims it", async ({ playground, page }) => {
  await playground.press("Speed");
  await playground.paste(fillScript.replace("mask=index < n)", "mask=index < n)  # <img src=x>"));
  await expect(reportOf(page)).toContainText("# <img src=x>");
  await playground.openLink(await playground.share());
  await expect(reportOf(page)).toContainText("# <img src=x>");
  expect((await playground.save("Download")).text).toContain("predicted time");
  await playground.editor.press("ControlOrMeta+End");
  await page.keyboard.type("def (");
  await expect(reportOf(page)).toHaveClass("stale");
});

test("a sweep in the tab ranks by predicted time, and says so", async ({ playground }) => {
  await playground.paste(fillScript);
  await playground.press("Sweep");
  await expect(playground.results.locator("tr.best")).toContainText(/predicted fastest[\d.]+ µs/);
  await expect(playground.results).toContainText("Nothing was timed: these are the cost model's times for H100.");
});

testWithGpu("a GPU's times stand beside the prediction, until the source changes", async ({ playground, page }) => {
  // The driver's test double has no clock within a kernel, so the agent's simulator runs it in the GPU's place.
  await page.route("**/api/v1/run", async (route) => {
    const postData = { ...(route.request().postDataJSON() as object), device: "sim:sm_90a" };
    const json = (await (await route.fetch({ postData })).json()) as Response<"run">;
    json.run?.launches.forEach(({ timing }) => timing && Object.assign(timing, { clock: "device", median_ms: 8 }));
    await route.fulfill({ json });
  });
  await playground.paste(read("../../examples/matmul.py").replace("BAND=8", 'BAND=8, schedule="producer=1 split=1"'));
  await playground.press("Speed");
  await playground.menu("Config").selectOption("2");
  const report = reportOf(page);
  await playground.press("Measure on a GPU");
  await expect(report).toContainText(/Predicted on H100[\d.]+ µsMeasured on .*8 ms/);
  await expect(report.locator("thead th")).toHaveText(["Line", "Source", "Predicted", /consumer/, /producer/]);
  await expect(report.getByRole("row", { name: "tl.dot(" }).getByRole("cell")).toHaveText([/dot/, /%/, /%/, ""]);
  await playground.menu("Config").selectOption("1");
  await expect(report).not.toContainText("Measured");
});
