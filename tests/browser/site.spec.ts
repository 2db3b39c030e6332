// The site as plain files: offline use, themes, the keyboard and narrow screens.
import { expect } from "@playwright/test";

import { during, Playground, testHosted as test } from "./fixtures.ts";
import { fillScript } from "./programs.ts";
import { startHost } from "./servers.ts";

test.describe("with service workers", () => {
  test.use({ serviceWorkers: "allow" });

  test("after one visit to a sub-path, and no request elsewhere, the page works without its server", async ({
    page,
    context,
  }) => {
    const requests: string[] = [];
    context.on("request", (request) => request.url().startsWith("http") && requests.push(request.url()));
    await during(startHost(), async (host) => {
      const playground = new Playground(page, host.address);
      await playground.open();
      await page.waitForFunction(() => navigator.serviceWorker.controller);
      host.close();
      await page.goto("about:blank");
      await playground.open();
      await playground.paste(fillScript);
      await playground.press("Run on CPU");
      await expect(playground.verdict).toHaveText("matches");
      expect(requests.filter((address) => !address.startsWith(host.address))).toEqual([]);
    });
  });
});

test("the theme follows the system until the other is picked", async ({ playground, page }) => {
  const [light, dark] = ["rgb(245, 247, 249)", "rgb(23, 28, 35)"];
  await expect(page.locator("body")).toHaveCSS("background-color", light);
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("body")).toHaveCSS("background-color", dark);
  await playground.press("Switch to the light theme");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", light);
});

test("the keyboard alone reaches each pane, changes the launch, runs and shares", async ({ playground, page }) => {
  const press = async (...keys: string[]): Promise<void> => {
    for (const key of keys) {
      await page.keyboard.press(key);
    }
  };
  await press("F6");
  await expect(playground.editor).toBeFocused();
  await press("F6", "Tab", "ArrowDown");
  await expect(playground.status).toContainText("256 threads");
  await press("F6");
  await expect(playground.output).toBeFocused();
  await press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Shift+Tab", "ArrowRight");
  await expect(playground.output).toContainText("kernel softmax_kernel(");
  await press("ControlOrMeta+Enter");
  await expect(playground.verdict).toHaveText("matches");
  await press("ControlOrMeta+s");
  await expect(page.getByRole("button", { name: "Copy link" })).toBeFocused();
});

test("a phone shows one pane at a time, and nothing overflows", async ({ playground, page }) => {
  await page.setViewportSize({ width: 375, height: 700 });
  const panes = { Source: playground.editor, Launch: playground.field("grid"), Output: playground.output };
  for (const [name, content] of Object.entries(panes)) {
    await page.getByRole("navigation").getByRole("button", { name }).click();
    await expect(content).toBeInViewport();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(375);
  }
  await playground.press("Run on CPU");
  await expect(playground.verdict).toHaveText("matches");
  await expect(playground.verdict).toBeInViewport();
  await expect(playground.output).toBeHidden();
});
