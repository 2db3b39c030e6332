// What a run gave: the verdict, a summary of each tensor, and the comparisons.
import type { Response, Run, TensorSummary } from "../../web/protocol.ts";
import { button, byId, duration, element, plural } from "./dom.ts";

function statistic(value: number | null): string {
  return value === null ? "–" : String(Number.isInteger(value) ? value : Number(value.toPrecision(5)));
}

function tensorRow(tensor: TensorSummary): HTMLElement {
  const oddities = [...(tensor.nan ? [`${tensor.nan} NaN`] : []), ...(tensor.inf ? [`${tensor.inf} infinite`] : [])];
  const tags = [
    ...(tensor.output ? [element("span", "tag", "output")] : []),
    ...oddities.map((text) => element("span", "tag bad", text)),
  ];
  return element(
    "tr",
    tensor.output ? "output" : "",
    element("th", "", `${tensor.name} `, ...tags),
    element("td", "", `${tensor.dtype}[${tensor.shape.join(", ")}]`),
    ...[tensor.min, tensor.max, tensor.mean].map((value) => element("td", "number", statistic(value))),
    element("td", "", tensor.first.join(", ")),
  );
}

function tensorTable(tensors: TensorSummary[]): HTMLElement {
  const headings = [
    ...["Argument", "Type"].map((text) => element("th", "", text)),
    ...["Min", "Max", "Mean"].map((text) => element("th", "number", text)),
    element("th", "", "First elements"),
  ];
  const outputsFirst = tensors.toSorted((a, b) => Number(b.output) - Number(a.output));
  const head = element("thead", "", element("tr", "", ...headings));
  return element("div", "table", element("table", "", head, element("tbody", "", ...outputsFirst.map(tensorRow))));
}

function details(run: Run): HTMLElement[] {
  const launches = run.launches.map(({ kernel, grid, config }) =>
    [kernel, `grid ${grid.join(" × ")}`, ...(config ? [`config ${config}`] : [])].join(" · "),
  );
  const facts = [
    ...run.comparisons.map(({ matches, summary }) => element("li", matches ? "good" : "bad", summary)),
    ...[...run.unchecked, ...run.notes, ...new Set(launches)].map((text) => element("li", "", text)),
  ];
  return [tensorTable(run.tensors), element("ul", "", ...facts)];
}

export class ResultsPane {
  private readonly pane = byId("results", "section");

  showRunning(where: string, done = 0, total = 0): void {
    const bar = element("progress", "");
    if (total > 0) {
      bar.value = done / total;
    }
    this.fill("running", total > 0 ? `${where}: ${done} of ${plural(total, "program")}` : where, bar);
  }

  showResponse(response: Response<"run">, milliseconds: number): void {
    if (!response.ok && response.error.kind === "stopped") {
      this.fill("stopped", "The run was stopped before its end.");
    } else if (!response.ok) {
      this.fill("failed", "The run did not finish.", element("pre", "", response.error.rendered));
    } else if (response.run) {
      const { device } = response.run;
      const where = `On ${device.name} (${device.description}), in ${duration(milliseconds)}`;
      this.fill(response.verdict.outcome, response.verdict.reason, element("p", "", where), ...details(response.run));
    } else {
      this.fill(response.verdict.outcome, response.verdict.reason);
    }
  }

  showNoGpu(reason: string, runOnAgentCpu: () => void): void {
    this.fill("no GPU", reason, button("Run on the agent's CPU", runOnAgentCpu));
  }

  /** The program has changed since these results. */
  markStale(): void {
    this.pane.classList.add("stale");
  }

  hide(): void {
    this.pane.hidden = true;
  }

  private fill(outcome: string, reason: string, ...body: HTMLElement[]): void {
    const badge = element("span", "verdict", outcome);
    badge.dataset.outcome = outcome;
    const close = button("×", () => this.hide());
    close.ariaLabel = "Close the results";
    close.className = "close";
    this.pane.replaceChildren(element("div", "headline", badge, element("span", "reason", reason), close), ...body);
    this.pane.classList.remove("stale");
    if (this.pane.hidden) {
      this.pane.hidden = false;
      // On a narrow screen the pane is below the editor.
      this.pane.scrollIntoView({ block: "nearest" });
    }
  }
}
