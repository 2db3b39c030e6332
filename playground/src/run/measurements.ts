// How the figures of a run are written.
import type { LaunchReport } from "../../../web/protocol.ts";

export function time(milliseconds: number): string {
  return milliseconds < 1
    ? `${Number((milliseconds * 1000).toPrecision(3))} µs`
    : `${Number(milliseconds.toPrecision(3))} ms`;
}

/** As if each tensor argument moved once. */
export function bandwidth({ bytes, timing }: LaunchReport): string {
  return timing ? `${(bytes / timing.median_ms / 1e6).toLocaleString("en", { maximumSignificantDigits: 3 })} GB/s` : "";
}
