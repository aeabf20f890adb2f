// The causes of time, as the report lists them. A cause is an index into that list.

import type { Cause } from "./model";

export let CAUSES: readonly Cause[] = [];
let WALL_CAUSES: readonly Cause[] = [];
export let CAUSE_CPU = -1;
export let CAUSE_GC = -1;
export let CAUSE_UNMOUNTED = -1;

/** Called once, before anything is weighed or drawn. */
export function useCauses(causes: Cause[]): void {
  const indexOf = (key: string) => causes.findIndex((cause) => cause.key === key);
  CAUSES = causes;
  WALL_CAUSES = causes.map((cause) =>
    cause.key === "cpu" ? { ...cause, label: "Runnable" } : cause,
  );
  CAUSE_CPU = indexOf("cpu");
  CAUSE_GC = indexOf("gc");
  CAUSE_UNMOUNTED = indexOf("unmounted");
}

/** Wall samples cannot tell running from waiting for a CPU, so they do not call it CPU time. */
export function causesFor(fromWallSamples: boolean): readonly Cause[] {
  return fromWallSamples ? WALL_CAUSES : CAUSES;
}
