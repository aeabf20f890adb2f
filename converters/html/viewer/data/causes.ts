// The causes of time, as the report lists them. A cause is an index into that list.

import type { Cause } from "./model";

export let CAUSES: readonly Cause[] = [];
let WALL_CAUSES: readonly Cause[] = [];
export let CAUSE_CPU = -1;
export let CAUSE_GC = -1;
export let CAUSE_UNMOUNTED = -1;

export function causeOf(key: string): number {
  return CAUSES.findIndex((cause) => cause.key === key);
}

/** Called once, before anything is weighed or drawn. */
export function useCauses(causes: Cause[]): void {
  CAUSES = causes;
  WALL_CAUSES = causes.map((cause) =>
    cause.key === "cpu" ? { ...cause, label: "Runnable" } : cause,
  );
  CAUSE_CPU = causeOf("cpu");
  CAUSE_GC = causeOf("gc");
  CAUSE_UNMOUNTED = causeOf("unmounted");
}

/** Wall samples cannot tell running from waiting for a CPU, so they do not call it CPU time. */
export function causesFor(fromWallSamples: boolean): readonly Cause[] {
  return fromWallSamples ? WALL_CAUSES : CAUSES;
}

/** A virtual thread that is ready to run waits for a carrier, where another waits for a CPU. */
export function unmountedCauses(): readonly Cause[] {
  return CAUSES.map((cause) =>
    cause.key === "runqueue" ? { ...cause, label: "Waiting for a carrier" } : cause,
  );
}
