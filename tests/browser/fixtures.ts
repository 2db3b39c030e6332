// A real agent serving the real site, and the page as a user drives it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";

import { test as base, expect, type Locator, type Page } from "@playwright/test";

import { programPath, root } from "./tools.ts";

export class Playground {
  readonly page: Page;
  /** As the agent printed it, with the token. */
  readonly address: string;
  readonly editor: Locator;
  readonly output: Locator;
  readonly status: Locator;
  readonly problems: Locator;
  readonly results: Locator;
  readonly verdict: Locator;

  constructor(page: Page, address: string) {
    this.page = page;
    this.address = address;
    this.editor = page.getByRole("textbox", { name: "Python source" });
    this.output = page.getByRole("textbox", { name: "Compiled code" });
    this.status = page.locator("#status");
    this.problems = page.getByRole("log", { name: "Problems" });
    this.results = page.getByRole("region", { name: "Results" });
    this.verdict = page.locator(".verdict");
  }

  async open(): Promise<void> {
    await this.page.goto(this.address);
    await expect(this.status).toContainText("compiled in");
  }

  /** Opens a link's fragment, whatever its base, in a fresh copy of this agent's page. */
  async openLink(link: string): Promise<void> {
    await this.page.goto("about:blank");
    await this.page.goto(new URL(new URL(link).hash, this.address).href);
  }

  async paste(text: string): Promise<void> {
    await this.editor.focus();
    await this.page.evaluate((pasted) => navigator.clipboard.writeText(pasted), text);
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.press("ControlOrMeta+v");
  }

  /** All of a pane's text. The DOM holds only the lines in view. */
  async copy(pane: Locator): Promise<string> {
    await pane.focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.press("ControlOrMeta+c");
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  async press(name: string): Promise<void> {
    await this.page.getByRole("button", { name, exact: true }).click();
  }

  menu(name: "Example" | "Target" | "Launch" | "Config"): Locator {
    return this.page.getByRole("combobox", { name });
  }

  async share(): Promise<string> {
    await this.press("Share");
    await this.press("Copy link");
    await expect(this.page.getByRole("button", { name: "Copied" })).toBeVisible();
    await this.press("Close");
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** Presses Run on GPU, accepts the offer of the agent's CPU, and returns the body that the page sent. */
  async runOnAgent(): Promise<string> {
    const request = this.page.waitForRequest("**/api/v1/run");
    await this.press("Run on GPU");
    await this.press("Run on the agent's CPU");
    return (await request).postData() ?? "";
  }
}

export const test = base.extend<{ playground: Playground }, { agentAddress: string }>({
  agentAddress: [
    // Playwright reads a fixture's dependencies from this pattern.
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      const home = mkdtempSync(path.join(tmpdir(), "tilekern-"));
      // GPUs are hidden, so that the tests mean the same on every machine.
      const env = {
        ...process.env,
        HOME: home,
        XDG_CACHE_HOME: home,
        CUDA_VISIBLE_DEVICES: "",
        HIP_VISIBLE_DEVICES: "-1",
      };
      const words = ["serve", "--port", "0", "--site", path.join(root, "build/web")];
      const agent = spawn(programPath("tkrun"), words, { env, stdio: ["ignore", "pipe", "inherit"] });
      const [line] = (await once(createInterface(agent.stdout), "line")) as [string];
      await use(line.slice(line.indexOf("http://")));
      agent.kill();
      rmSync(home, { recursive: true, force: true });
    },
    { scope: "worker" },
  ],

  playground: async ({ page, agentAddress }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    const playground = new Playground(page, agentAddress);
    await playground.open();
    await use(playground);
    expect(errors, "the console's errors").toEqual([]);
  },
});
