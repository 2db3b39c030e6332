// A real bug report goes from the clipboard to PTX, a run, a link, tkrun and the agent.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";
import { root, run } from "./tools.ts";

const seed = path.join(root, "../shared/seeds/dot_under_if.py");
/** The link and the agent's request are left here, to be replayed on a machine with a GPU. */
const replayFolder = path.join(root, "build/replay");

test("dot_under_if.py, pasted unchanged, compiles, runs and travels as a link", async ({ playground }, info) => {
  test.skip(!existsSync(seed), `${seed} is absent`);
  await playground.paste(readFileSync(seed, "utf8"));
  await expect(playground.status).toContainText("matmul_kernel");
  const ptx = await playground.copy(playground.output);
  expect(ptx).toContain(".entry matmul_kernel");
  expect(ptx).toContain("mma.sync");

  await playground.press("Run on CPU");
  await expect(playground.verdict).toHaveText("not checked");
  const outputRow = playground.results.getByRole("row", { name: "output_ptr" });
  await expect(outputRow).toContainText("fp16[32, 16]");
  const inThisTab = await outputRow.textContent();

  const link = await playground.share();
  expect(link.length).toBeLessThan(4000);
  expect(run("tkc", [link])).toBe(ptx);
  run("tkrun", [link, "--device", "cpu", "--save", info.outputPath("saved")]);
  execFileSync("python3", [path.join(import.meta.dirname, "check_dot_under_if.py"), info.outputPath("saved")]);

  const request = await playground.runOnAgent();
  await expect(playground.verdict).toHaveText("not checked");
  expect(await outputRow.textContent()).toBe(inThisTab);

  mkdirSync(replayFolder, { recursive: true });
  writeFileSync(path.join(replayFolder, "link.txt"), link);
  writeFileSync(path.join(replayFolder, "request.json"), request);
});
