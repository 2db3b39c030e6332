import { readFileSync } from "node:fs";

import { expect } from "@playwright/test";

import { test } from "./fixtures.ts";

const kernels = readFileSync(new URL("../../runtime-native/selftest/kernels/gluon_forms.py", import.meta.url), "utf8");
const script = `${kernels.slice(0, kernels.indexOf("if __name__"))}roles()\n`;

test("a Gluon kernel compiles, travels in a link and runs, and its race is shown", async ({ playground }) => {
  await playground.menu("Target").selectOption("sm_100a");
  await playground.paste(script);
  await expect(playground.status).toContainText("roles_kernel");

  await playground.openLink(await playground.share());
  await expect(playground.status).toContainText("roles_kernel");
  expect(await playground.copy(playground.output)).toContain("tcgen05.mma");
  await playground.press("Run on CPU");
  await expect(playground.verdict).toHaveText("matches");

  await playground.paste(script.replace("bw.tcgen05_commit(summed)", "mbarrier.arrive(summed)"));
  await playground.press("Run on CPU");
  await expect(playground.results).toContainText("race on tensor memory");
});
