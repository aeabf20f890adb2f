// One lane for each pool, which opens into its threads. Only the lanes in view exist, so
// thousands of threads cost no more than ten.

import { toggleLane } from "../actions";
import { CAUSES, causesFor } from "../data/causes";
import { clipTrack } from "../data/clip";
import { type Lane, threadLane } from "../data/lanes";
import { type Cause, IDLE, type Track } from "../data/model";
import type { Page } from "../data/page";
import { chosenRequests, clippingRange, select } from "../data/selection";
import { stopRows } from "../data/stops";
import { button, type Child, el, fill, prepareCanvas, setPressed } from "../ui/dom";
import { keepFocus, rowAfterKey } from "../ui/focus";
import { formatCount } from "../ui/units";
import { Bins, stateTracks } from "./bins";
import { bandOpacity, drawPauses, pausesOfJvm } from "./pauses";
import type { Scale } from "./scale";

const ROW = 18;
const BIN_WIDTH = 3;
const LONGEST_WHOLE = 20;
const KEPT_END = 8;

interface Row {
  lane: Lane;
  inPool: boolean;
}

/** A long name loses its middle, because its end tells "…-exec-*" from "…-Poller". */
function shortened(label: string): Child {
  const letters = [...label];
  if (letters.length <= LONGEST_WHOLE) return label;
  const [start, end] = [letters.slice(0, -KEPT_END).join(""), letters.slice(-KEPT_END).join("")];
  return el("span", "shortened", el("span", "clipped", start), end);
}

export class LaneList {
  private readonly labels = el("div", "labels");
  private readonly canvas = el("canvas");
  private readonly stuck = el("div", "stuck", this.labels, this.canvas);
  private readonly content = el("div", "", this.stuck);
  readonly element = el("div", { className: "lanes", tabIndex: -1 }, this.content);
  /** The causes that occur, and whether a height is a number of threads. */
  readonly causes = new Set<number>();
  readonly countsThreads: boolean;
  readonly causeNames: readonly Cause[];
  private readonly tracks: Track[];
  private readonly pools: Lane[];
  private readonly open = new Set<Lane>();
  private readonly bins = new Map<string, Bins>();
  private shown: Track[] = [];
  private rows: Row[] = [];
  private scale?: Scale;
  private selected?: string;
  /** The lane that is the list's one tab stop. */
  private cursor?: string;

  constructor(private readonly page: Page) {
    this.tracks = stateTracks(page.report);
    this.countsThreads = this.tracks.every(({ unit }) => unit === "ns");
    this.pools = this.busiestFirst(page.pools);
    this.causeNames = causesFor(this.tracks[0]?.kind === "wall");
    this.labels.onkeydown = (event) => this.onKey(event);
    this.element.onscroll = () => this.draw();
    this.listRows();
  }

  /** Those that serve requests come first. */
  private busiestFirst(pools: Lane[]): Lane[] {
    const busy = new Float64Array(this.page.report.threads.name.length);
    for (const { first, weight, state } of this.tracks)
      for (let thread = 0; thread < busy.length; thread++)
        for (let i = first[thread]; i < first[thread + 1]; i++) {
          if (state[i] < CAUSES.length) busy[thread] += weight[i];
          this.causes.add(state[i] & IDLE || state[i]);
        }
    const serving = new Set(
      this.page.report.series.flatMap(({ thread, stretches }) => [
        ...new Set(thread ?? stretches?.thread),
      ]),
    );
    const ranked = pools.map((pool) => ({
      pool,
      serves: Number(pool.threads.some((thread) => serving.has(thread))),
      busy: pool.threads.reduce((sum, thread) => sum + busy[thread], 0),
    }));
    return ranked.sort((a, b) => b.serves - a.serves || b.busy - a.busy).map(({ pool }) => pool);
  }

  private listRows(): void {
    const { report } = this.page;
    this.rows = this.pools.flatMap((pool) => [
      { lane: pool, inPool: false },
      ...(this.open.has(pool) ? pool.threads : []).map((thread) => ({
        lane: threadLane(report, thread),
        inPool: true,
      })),
    ]);
    this.content.style.height = `${this.rows.length * ROW}px`;
    this.element.classList.toggle("opened", this.open.size > 0);
  }

  show(scale: Scale): void {
    const shown = this.page.cached("lane tracks", [this.page.endpoint], () => this.narrowTracks());
    if (scale !== this.scale || shown !== this.shown) this.bins.clear();
    this.shown = shown;
    this.scale = scale;
    const { lane } = this.page;
    if (lane && lane.id !== this.selected) this.reveal(lane);
    this.selected = lane?.id;
    this.draw();
  }

  /** With an endpoint chosen, the lanes show only the time that its requests were on them. */
  private narrowTracks(): Track[] {
    const { report, series, endpoint } = this.page;
    if (endpoint < 0) return this.tracks;
    const requests = chosenRequests(series, "", endpoint);
    const selection = select(report, clippingRange(report, null), undefined, series, requests);
    return this.tracks.map((track) => clipTrack(track, selection));
  }

  /** Opens its pool, and scrolls the list to it. */
  private reveal({ id, threads }: Lane): void {
    const holder = this.pools.find((pool) => pool.threads.includes(threads[0]));
    if (holder && holder.id !== id) this.open.add(holder);
    this.listRows();
    const row = this.rows.findIndex(({ lane }) => lane.id === id);
    if (row < 0) return;
    const least = (row + 1) * ROW - this.element.clientHeight;
    this.element.scrollTop = Math.min(row * ROW, Math.max(least, this.element.scrollTop));
    this.cursor = id;
  }

  private setOpen(pool: Lane, open: boolean): void {
    if (open) this.open.add(pool);
    else this.open.delete(pool);
    this.listRows();
    this.draw();
  }

  /** Up and down move among all the lanes; right and left open and close a pool. */
  private onKey(event: KeyboardEvent): void {
    const id = (event.target as Element).id.replace("open-", "");
    const from = this.rows.findIndex(({ lane }) => lane.id === id);
    if (from < 0) return;
    let to = rowAfterKey(event.key, from, this.rows.length);
    if (event.key === "ArrowRight" || event.key === "ArrowLeft") {
      for (to = from; this.rows[to].inPool && event.key === "ArrowLeft"; ) to--;
      const { lane } = this.rows[to];
      if (lane.threads.length > 1) this.setOpen(lane, event.key === "ArrowRight");
    }
    if (to === undefined) return;
    event.preventDefault();
    const { lane } = this.rows[to];
    this.reveal(lane);
    this.draw();
    document.getElementById(lane.id)?.focus({ preventScroll: true });
  }

  laneAt(clientY: number): Lane | undefined {
    const y = clientY - this.element.getBoundingClientRect().top + this.element.scrollTop;
    return this.rows[Math.floor(y / ROW)]?.lane;
  }

  binsOf(lane: Lane, scale: Scale): Bins {
    const bins = this.bins.get(lane.id) ?? new Bins(scale, BIN_WIDTH, this.shown, lane.threads);
    this.bins.set(lane.id, bins);
    return bins;
  }

  private draw(): void {
    const { scale } = this;
    if (!scale) return;
    const { scrollTop, clientHeight } = this.element;
    const context = prepareCanvas(this.canvas, scale.width, clientHeight);
    this.stuck.style.height = `${clientHeight}px`;
    const first = Math.floor(scrollTop / ROW);
    const shift = Math.round(first * ROW - scrollTop);
    const rows = this.rows.slice(first, first + Math.ceil(clientHeight / ROW) + 1);
    const selected = this.page.lane;
    rows.forEach(({ lane }, i) => {
      const bins = this.binsOf(lane, scale);
      const chosen = !selected || selected.threads.includes(lane.threads[0]);
      const full = this.countsThreads ? Math.max(1, Math.min(lane.threads.length, bins.peak)) : 0;
      this.drawOwnPauses(context, lane, scale, shift + i * ROW);
      context.globalAlpha = chosen ? 1 : 0.35;
      bins.draw(context, shift + i * ROW + 2, ROW - 3, full || bins.peak);
    });
    const stop = rows.find(({ lane }) => lane.id === this.cursor) ?? rows[0];
    this.labels.style.marginTop = `${shift}px`;
    keepFocus(() => fill(this.labels, ...rows.map((row) => this.label(row, row === stop))));
  }

  /** With several JVMs no band can cross all lanes, since a pause stops only its own JVM. */
  private drawOwnPauses(context: CanvasRenderingContext2D, lane: Lane, scale: Scale, top: number) {
    const { report } = this.page;
    if (report.pids.length < 2) return;
    const jvm = report.threads.jvm[lane.threads[0]];
    for (const { id, stops, colour } of stopRows(report).filter(({ stopsAll }) => stopsAll)) {
      const own = this.page.cached(`${id} of ${jvm}`, [], () => pausesOfJvm(stops, jvm));
      drawPauses(context, own, colour, scale, [top, ROW], bandOpacity(own, report));
    }
  }

  private label({ lane, inPool }: Row, isTabStop: boolean): HTMLElement {
    const { threads } = lane;
    const isPool = threads.length > 1;
    const hint = isPool
      ? lane.label
      : `${lane.label}, tid ${this.page.report.threads.tid[threads[0]]}`;
    const name = button(
      shortened(lane.label),
      hint,
      () => toggleLane(this.page, lane.id),
      "plain name",
    );
    name.tabIndex = isTabStop ? 0 : -1;
    name.id = lane.id;
    setPressed(name, lane.id === this.page.state.lane);
    if (!isPool) return el("div", inPool ? "lane member" : "lane", el("span", "opener"), name);
    const toggle = () => this.setOpen(lane, !this.open.has(lane));
    const opener = button(null, "Show or hide its threads", toggle, "plain opener");
    opener.tabIndex = -1;
    opener.id = `open-${lane.id}`;
    opener.ariaExpanded = String(this.open.has(lane));
    return el("div", "lane", opener, name, el("span", "quiet", formatCount(threads.length)));
  }
}
