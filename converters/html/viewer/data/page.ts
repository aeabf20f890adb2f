// The report and the reader's choices, and all that follows from the two. Each step is worked out
// only when something that it depends on has changed.

import { CAUSES, causeOf } from "./causes";
import { FlameNode } from "./flame-node";
import { fold } from "./fold";
import { findLane, type Lane, poolLanes } from "./lanes";
import { chargedNames, ownWeights } from "./methods";
import type { Finding, Report, Series } from "./model";
import { searchNames } from "./search";
import {
  chosenRequests,
  clippingRange,
  findingChoice,
  groupByFinding,
  groupMarks,
  knowsThreads,
  type Selection,
  select,
} from "./selection";
import { Memo, type Range, type State, Store } from "./state";
import { recordedTree, type StackTree } from "./tree";
import { listViews, type Measure, openingView, type View } from "./views";
import { queueStretches } from "./waterfall";
import type { Only } from "./weigh";
import { findZoomed } from "./zoom";

export class Page {
  readonly tree: StackTree;
  readonly views: View[];
  readonly pools: Lane[];
  private readonly store: Store;
  private readonly memos = new Map<string, Memo<unknown>>();

  constructor(
    readonly report: Report,
    onChange: () => void,
  ) {
    groupByFinding(report);
    this.tree = recordedTree(report);
    this.views = listViews(report);
    this.pools = poolLanes(report);
    const view = openingView(report, this.views);
    this.store = new Store({ reverse: report.reverse, view }, onChange);
  }

  /** The last result under this name, unless one of the inputs has changed since. */
  cached<T>(name: string, inputs: unknown[], compute: () => T): T {
    const memo = this.memos.get(name) ?? new Memo();
    this.memos.set(name, memo);
    return memo.get(inputs, compute) as T;
  }

  get state(): State {
    return this.store.state;
  }

  update(patch: Partial<State>): void {
    this.store.update(patch);
  }

  get timed(): boolean {
    return this.report.to > this.report.from;
  }

  get window(): Range {
    return this.state.window ?? [this.report.from, this.report.to];
  }

  get view(): View {
    return this.views.find((view) => view.id === this.state.view) ?? this.views[0];
  }

  get series(): Series | undefined {
    return this.report.series[this.state.series] ?? this.report.series[0];
  }

  get servedSeries(): Series | undefined {
    return this.report.series.find(({ stretches }) => stretches);
  }

  /** The one that the page is narrowed to, or -1. */
  get endpoint(): number {
    const { endpoint } = this.state;
    return this.series?.stretches && this.series.labels?.[endpoint] !== undefined ? endpoint : -1;
  }

  /** The finding whose requests these are, if any. */
  findingOf(choice: string): Finding | undefined {
    return this.report.findings.find(({ members }, i) => members && findingChoice(i) === choice);
  }

  get requests(): number[] | null {
    const { series } = this;
    const { requests: choice, endpoint } = this.state;
    return this.cached("requests", [series, choice, endpoint], () =>
      chosenRequests(series, choice, endpoint),
    );
  }

  /** The one request that is selected by itself, and not as one of a group. */
  get request(): number | undefined {
    const { series, state } = this;
    return series && state.requests && !groupMarks(series, state.requests)
      ? this.requests?.[0]
      : undefined;
  }

  get lane(): Lane | undefined {
    const id = this.state.lane;
    return this.cached("lane", [id], () => findLane(this.report, this.pools, id));
  }

  /** A thread that serves a request is not idle, whatever its stack looks like. */
  get canHideIdle(): boolean {
    return Boolean(this.view.hasIdle) && !(this.requests && knowsThreads(this.series));
  }

  /** In a queue a request has no stack, so a queue's finding selects the threads waited for. */
  private traced(series: Series | undefined, choice: string): Series | undefined {
    if (!series?.stretches || this.findingOf(choice)?.cause !== causeOf("queue")) return series;
    return this.cached("queues", [], () => ({
      ...series,
      stretches: queueStretches(this.report, series),
    }));
  }

  get selection(): Selection {
    const { report, lane, requests, state } = this;
    // One request is shown whole. A range then only narrows the list that it was chosen from.
    const range = clippingRange(report, this.request === undefined ? state.range : null);
    return this.cached("selection", [...range, lane, requests], () =>
      select(report, range, lane, this.traced(this.series, state.requests), requests),
    );
  }

  /** What narrows the graph beside the selection, where the view has waits. */
  get only(): Only | undefined {
    const subject = this.report.subjects.name[this.state.subject] ? this.state.subject : 0;
    const { hasStates, id } = this.view;
    // The unmounts of requests and of a lane have their peers, but not their causes.
    const hasCauses = hasStates && !(id === "unmounted" && (this.requests || this.lane));
    const cause = hasCauses && CAUSES[this.state.cause] ? this.state.cause : -1;
    const narrows = (hasStates || id === "unmounted") && (subject || cause >= 0);
    return narrows ? { subject, cause } : undefined;
  }

  get measure(): Measure {
    const { view, selection, only } = this;
    const hideIdle = this.state.hideIdle && this.canHideIdle;
    const { byState } = this.state;
    const inputs = [view, selection, hideIdle, byState, only?.subject, only?.cause];
    return this.cached("measure", inputs, () =>
      view.measure(selection, { hideIdle, byState, only }),
    );
  }

  /** What `read` would give after a change, which is not made. */
  supposing<T>(patch: Partial<State>, read: () => T): T {
    const { state } = this.store;
    this.store.state = { ...state, ...patch };
    try {
      return read();
    } finally {
      this.store.state = state;
    }
  }

  /** By name: the weight that the findings would charge to it, in this selection. */
  get ownWeights(): Float64Array {
    const { tree, report, measure } = this;
    const charged = this.cached("charged", [], () => chargedNames(tree, report.origins));
    return this.cached("own weights", [measure], () =>
      ownWeights(charged, report.names.length, measure.main.byStack),
    );
  }

  get search() {
    const query = this.state.search;
    return this.cached("search", [query], () => searchNames(this.report.names, query));
  }

  get root(): FlameNode {
    const { measure } = this;
    const { reverse, foldFramework: framework, foldRecursion: recursion } = this.state;
    const matches = (framework && this.search?.matches) || null;
    const folded = this.cached("folded", [framework, recursion, matches], () =>
      fold(this.tree, this.report.origins, { framework, recursion, matches }),
    );
    return this.cached("root", [measure, folded, reverse], () => {
      const { main, other } = measure;
      const weights = { main: main.byStack, other: other?.byStack, parts: main.parts };
      return FlameNode.root(folded, weights, reverse);
    });
  }

  /** The frame that fills the graph's width. */
  get top(): FlameNode {
    const { root, state, report } = this;
    return this.cached("top", [root, state.zoom], () =>
      findZoomed(root, state.zoom, report.origins),
    );
  }
}
