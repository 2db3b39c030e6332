import { deflateSync } from "node:zlib";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { fillDefinitions, fillScript } from "./programs.ts";
import { run } from "./tools.ts";

function linkTo(repro: string): string {
  return `https://example.invalid/#tk1.${deflateSync(repro).toString("base64url")}`;
}

/** Like a capture: a kernel with no host code, and a launch whose `scale` is the float 2.0. */
function capturedRepro(fileName: string, note: string): string {
  const source = `import triton
import triton.language as tl
# ${note}
@triton.jit
def scale_kernel(out, scale):
    tl.static_assert(scale.dtype == tl.float32)
    tl.store(out + tl.arange(0, 4), tl.arange(0, 4) * scale)
`;
  return `{"tilekern": 1, "files": ${JSON.stringify({ [fileName]: source })}, "notes": [${JSON.stringify(note)}],
    "buffers": [{"name": "out", "bytes": 16}],
    "steps": [{"launch": "scale_kernel", "grid": [1], "args": {"out": {"buffer": "out", "dtype": "fp32"}, "scale": 2.0}}]}`;
}

test("a link brings back the script and its config, and runs nothing", async ({ playground, page }) => {
  await playground.paste(fillScript);
  await expect(playground.status).toContainText("fill_kernel");
  await playground.menu("Config").selectOption("1");
  const link = await playground.share();
  expect(link).not.toContain(new URL(playground.address).hash.slice("#token=".length));
  await playground.menu("Example").selectOption("add.py");

  const agentCalls: string[] = [];
  page.on("request", (request) => request.url().includes("/api/") && agentCalls.push(request.url()));
  await playground.openLink(link);
  await expect(playground.status).toContainText("fill_kernel · grid 1 × 1 × 1 · 256 threads");
  expect(await playground.copy(playground.editor)).toBe(fillScript);
  await expect(playground.results).toBeHidden();
  await playground.press("Run on CPU");
  await expect(playground.verdict).toHaveText("matches");
  expect(agentCalls).toEqual([]);

  await playground.paste(`${fillDefinitions}fill(640)\n`);
  await expect(playground.status).toContainText("grid 10 ×");
  expect(new URL(page.url()).hash).toBe("");
});

test("editing a kernel without host code keeps the link's launch", async ({ playground }) => {
  await playground.openLink(linkTo(capturedRepro("scale.py", "")));
  await expect(playground.status).toContainText("scale_kernel");
  await playground.paste((await playground.copy(playground.editor)).replace("* scale", "* scale + 1"));
  await playground.press("Run on CPU");
  await expect(playground.results.getByRole("row", { name: "out output" })).toContainText(/1(\.0)?, 3(\.0)?, 5/);
});

test("markup in a link stays text", async ({ playground, page }) => {
  const markup = "<img src=x class=injected>";
  await playground.openLink(linkTo(capturedRepro(`${markup}.py`, markup)));
  await expect(page.locator("#file-name")).toHaveText(`${markup}.py`);
  await playground.press("Run on CPU");
  await expect(playground.results).toContainText(markup);
  await expect(page.locator(".injected")).toHaveCount(0);
});

test("a cut-off link says so", async ({ playground }) => {
  const link = await playground.share();
  await playground.openLink(link.slice(0, -40));
  await expect(playground.problems).toContainText("cut off");
});

test("a saved repro runs under tkrun and opens in the page", async ({ playground, page }, info) => {
  await playground.paste(fillScript);
  await playground.press("Share");
  const download = page.waitForEvent("download");
  await playground.press("Save as a file");
  const file = info.outputPath("fill.tk.json");
  await (await download).saveAs(file);
  expect(run("tkrun", [file, "--device", "cpu"])).toContain("matches");
  await playground.press("Close");
  await playground.menu("Example").selectOption("add.py");
  await expect(playground.status).toContainText("add_kernel");
  await page.locator("#file").setInputFiles(file);
  await expect(playground.status).toContainText("fill_kernel");
});
