// The graphs that a report's data allows.

import { CAUSE_CPU, CAUSE_UNMOUNTED, causesFor, unmountedCauses } from "./causes";
import { type Cause, type Diff, IDLE, type Report, type Track, type Unit } from "./model";
import type { Selection } from "./selection";
import { type Only, Sums, weighTrack, weighUnmounts } from "./weigh";

export interface Measure {
  main: Sums;
  /** CPU time against wall time; in a diff, the other run. */
  other?: Sums;
}

export interface MeasureOptions {
  hideIdle: boolean;
  byState: boolean;
  only?: Only;
}

export interface View {
  id: string;
  label: string;
  /** What a width stands for: "CPU time". */
  quantity: string;
  unit: Unit;
  /** What its events are counted as, where the count tells more than the weight does. */
  counts?: string;
  hasIdle?: boolean;
  hasStates?: boolean;
  /** What its states are called, where that is not what they are called elsewhere. */
  causes?: readonly Cause[];
  /** How `other` is to be read. In a diff, it says which run gives the widths. */
  comparison?: "cpu" | "after" | "before";
  measure(selection: Selection, options: MeasureOptions): Measure;
}

export function findTrack(report: Report, kind: string): Track | undefined {
  return report.tracks.find((track) => track.kind === kind);
}

function stackCount(report: Report): number {
  return report.leaves.length;
}

function trackView(report: Report, track: Track, wakers = false): View {
  const { label, quantity, hasStates } = track;
  return {
    id: wakers ? "wakers" : track.name,
    label: wakers ? "Wakers" : label,
    quantity: wakers ? "waiting, by the thread and code that ended it" : quantity,
    unit: track.unit,
    counts: track.showsCount ? "sample" : undefined,
    hasIdle: track.state.some((state) => state & IDLE),
    hasStates,
    causes: causesFor(track.kind === "wall"),
    measure(selection, { hideIdle, byState, only }) {
      const main = new Sums(stackCount(report), hasStates && byState);
      weighTrack(main, track, selection, { hideIdle, wakers, only: hasStates ? only : undefined });
      return { main };
    },
  };
}

/** Without wall samples, wall time is CPU time plus off-CPU time. */
function cpuAgainstWall(report: Report, cpu: Track, waits: Track): View {
  return {
    id: "cpu-vs-wall",
    label: "CPU against wall",
    quantity: "wall time",
    unit: "ns",
    hasIdle: waits.state.some((state) => state & IDLE),
    causes: causesFor(waits.kind === "wall"),
    comparison: "cpu",
    measure(selection, { hideIdle }) {
      const main = new Sums(stackCount(report), true);
      const other = new Sums(stackCount(report));
      weighTrack(main, waits, selection, { hideIdle });
      if (waits.kind === "offcpu") weighTrack(main, cpu, selection, {});
      weighTrack(other, cpu, selection, {});
      return { main, other };
    },
  };
}

/**
 * The track has samples of all virtual threads, and does not say whose they are. So selected
 * requests, and a carrier's lane, get the unmounts that were measured inside requests.
 */
function unmountedView(report: Report, track: Track | undefined): View {
  const { unmounts } = report;
  const sampled = track && trackView(report, track);
  return {
    ...sampled,
    id: "unmounted",
    label: "Unmounted",
    quantity: "virtual threads' time without a carrier",
    unit: "ns",
    causes: unmountedCauses(),
    measure(selection, options) {
      if (sampled && !selection.ofRequests && !selection.lane)
        return sampled.measure(selection, options);
      const main = new Sums(stackCount(report));
      if (unmounts) weighUnmounts(main, unmounts, selection, options.only?.subject);
      return { main };
    },
  };
}

function diffViews(diff: Diff): View[] {
  const sums = (weights: Float64Array, scale: number) => {
    const scaled = new Sums(weights.length);
    for (const [stack, weight] of weights.entries()) scaled.add(stack, 0, weight * scale);
    return scaled;
  };
  const before = sums(diff.before, diff.scale);
  const after = sums(diff.after, 1);
  const common = { quantity: diff.quantity, unit: diff.unit };
  const view = (id: "after" | "before", main: Sums, other: Sums): View => ({
    ...common,
    id,
    label: `Widths ${id}`,
    comparison: id,
    measure: () => ({ main, other }),
  });
  return [view("after", after, before), view("before", before, after)];
}

export function listViews(report: Report): View[] {
  if (report.diff) return diffViews(report.diff);
  const views: View[] = [];
  const unmounted = findTrack(report, "unmounted");
  for (const track of report.tracks.filter((track) => track !== unmounted)) {
    views.push(trackView(report, track));
    if (track.wakerStack) views.push(trackView(report, track, true));
  }
  const cpu = findTrack(report, "cpu");
  const waits = findTrack(report, "wall") ?? findTrack(report, "offcpu");
  if (report.knowsWallTime && cpu?.unit === "ns" && waits)
    views.push(cpuAgainstWall(report, cpu, waits));
  if (unmounted || report.unmounts) views.push(unmountedView(report, unmounted));
  return views;
}

/** The view that shows a cause best. Off-CPU data measures waits, and wall samples estimate them. */
export function viewForCause(views: View[], cause?: number): string | undefined {
  const own = cause === CAUSE_CPU ? "cpu" : cause === CAUSE_UNMOUNTED ? "unmounted" : "";
  return [own, "offcpu", "wall"].find((id) => views.some((view) => view.id === id));
}

/** The cause that most of the slow requests' time went to, or else most of the threads' time. */
function mainCause({ series, findings }: Report): number | undefined {
  const [{ split = [], slow = [] } = {}] = series;
  const tail = split.map((column) => column.reduce((sum, ns, i) => sum + ns * slow[i], 0));
  const most = Math.max(0, ...tail);
  return most ? tail.indexOf(most) : findings.find(({ kind }) => kind === "cause")?.cause;
}

/** A page opens where the time is: on CPU samples only if running is the main cause. */
export function openingView(report: Report, views: View[]): string {
  const first = views[0]?.id ?? "";
  const cause = first === "cpu" ? mainCause(report) : undefined;
  return cause === undefined ? first : (viewForCause(views, cause) ?? first);
}
