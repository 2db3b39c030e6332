// The words under and in place of the output.
import type { AmdResources, Compiled, Listing } from "../../../web/protocol.ts";
import { bytes, duration, element, plural } from "../dom.ts";
import type { Difference } from "./diff.ts";

const operationsShown = 8;

function describeAmd(used: AmdResources): string[] {
  return [
    plural(used.vgprs, "VGPR"),
    ...(used.agprs > 0 ? [plural(used.agprs, "AGPR")] : []),
    plural(used.sgprs, "SGPR"),
    plural(used.spilled_vgprs + used.spilled_sgprs, "spill"),
    `occupancy ${used.occupancy}`,
  ];
}

export function describeCompile(
  { kernel, grid, record }: Compiled,
  amd: AmdResources | undefined,
  milliseconds: number,
): string {
  return [
    kernel,
    `grid ${grid.join(" × ")}`,
    ...(record ? [plural(record.threads, "thread"), `${bytes(record.shared_bytes)} shared`] : []),
    ...(amd ? describeAmd(amd) : []),
    `compiled in ${duration(milliseconds)}`,
  ].join(" · ");
}

export function describeDifference({ added, removed, operations }: Difference): (HTMLElement | string)[] {
  if (added + removed === 0) {
    return ["No changes, but for the numbers of registers and values."];
  }
  return [
    element("b", "good", `+${added}`),
    element("b", "bad", `−${removed}`),
    ...operations
      .slice(0, operationsShown)
      .map(({ name, before, after }) => element("span", "", element("code", "", name), ` ${before} → ${after}`)),
  ];
}

export function explainNoLaunch({ kernels }: Listing): HTMLElement[] {
  if (kernels.length === 0) {
    return [
      element("h2", "", "No kernel yet"),
      element("p", "", "Paste a Triton script or a Tilekern link, or choose an example."),
    ];
  }
  return [
    element("h2", "", "Nothing is launched"),
    element("p", "", "A launch gives a kernel its types and constants. Add one, or write a call in the Call field."),
    ...kernels.map(({ name, parameters }) => element("pre", "", element("b", "", name), `(${parameters.join(", ")})`)),
  ];
}
