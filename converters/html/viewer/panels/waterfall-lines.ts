// Chooses the lines of a waterfall: one for each step, and more where a step has several causes.

import { CAUSE_CPU, CAUSES, causeOf } from "../data/causes";
import type { Series } from "../data/model";
import type { Page } from "../data/page";
import { NO_SELECTION, type Range, wholeRange } from "../data/state";
import { type Behind, isQueue, type Part, type Row, Step } from "../data/waterfall";
import { type Lead, lookFor, methodAt } from "../evidence";
import type { Child } from "../ui/dom";
import {
  aheadWords,
  behindWords,
  causeWords,
  doingWords,
  queueWords,
  whereOf,
} from "./waterfall-words";

/** Of the request's time: a part with less has no line of its own. */
const MINOR = 0.01;
const MINOR_BEHIND = 0.05;

export interface Bar {
  time: Range;
  /** Names a colour of the style sheet. */
  colour: string;
}

export interface Line {
  /** "step" and "part" are the request's own time. The others are not in its total. */
  kind: "step" | "part" | "behind" | "aside";
  /** How far it is indented. */
  depth: number;
  where?: string;
  words: Child[];
  ns: number;
  /** Later ones are drawn over earlier ones. */
  bars: Bar[];
  /** For its tooltip. */
  part?: Part;
  row?: Row;
  lead?: Lead;
}

const length = ([from, to]: Range) => to - from;
const sum = (parts: Part[]) => parts.reduce((ns, part) => ns + part.ns, 0);

function barsOf(times: Range[], cause: number): Bar[] {
  return times.map((time) => ({ time, colour: CAUSES[cause].key }));
}

/** What no event places is mostly running, so it fills the row and the waits are drawn over it. */
function rowBars({ kind, time, queued, parts, isStop }: Row): Bar[] {
  const isPlaced = (part: Part) => part.bars.length > 0 && part.cause !== CAUSE_CPU;
  if (isStop) return barsOf(parts[0].bars, parts[0].cause);
  if (isQueue(kind)) return barsOf([time], parts[0]?.cause ?? causeOf("queue"));
  const ground = parts.find((part) => !isPlaced(part)) ?? parts[0];
  return [
    barsOf(queued ? [queued] : [], causeOf("queue")),
    ground ? barsOf([time], ground.cause) : [{ time, colour: "point" }],
    ...parts.filter(isPlaced).map(({ bars, cause }) => barsOf(bars, cause)),
  ].flat();
}

class Lines {
  readonly list: Line[] = [];
  private readonly duration: number;
  private readonly least: number;

  constructor(
    private readonly page: Page,
    series: Series,
    private readonly request: number,
  ) {
    this.duration = series.duration[request];
    this.least = MINOR * this.duration;
  }

  /** Marks a part in the graph of its request. */
  private ownLead({ place, cause }: Part): Lead {
    const search = methodAt(this.page, place?.site ?? 0);
    const { endpoint } = this.page.state;
    const choices = { ...NO_SELECTION, endpoint, requests: `${this.request}`, search };
    return { choices, ...lookFor(cause) };
  }

  /** Selects the thread that did something other than this request's own work, at that time. */
  private threadLead(thread: number, time: Range, part?: Part): Lead | undefined {
    const search = methodAt(this.page, part?.place?.site ?? 0);
    const choices = {
      ...NO_SELECTION,
      lane: `thread${thread}`,
      range: wholeRange(...time),
      search,
    };
    return thread ? { choices, looksAt: "time", causes: [-1] } : undefined;
  }

  private leadOf(row: Row, part?: Part): Lead | undefined {
    if (row.isStop && part?.stop) {
      const choices = { ...NO_SELECTION, range: wholeRange(...row.time), search: "" };
      return { choices, looksAt: "time", causes: [-1] };
    }
    if (row.aside || isQueue(row.kind)) return this.threadLead(row.thread, row.time, part);
    return part && (row.kind === Step.Run || row.kind === Step.Nearby)
      ? this.ownLead(part)
      : undefined;
  }

  /** Only the wait's own times are known, so that is where what was behind it is drawn. */
  private addBehind(row: Row, all: Behind[], times: Range[], depth: number): void {
    const during = times.length ? times : [row.time];
    const whole: Range = [during[0][0], during[during.length - 1][1]];
    for (const part of all.filter(({ ns }) => ns >= MINOR_BEHIND * this.duration))
      this.list.push({
        kind: "behind",
        depth: depth + part.depth,
        words: behindWords(this.page, part),
        ns: part.ns,
        bars: barsOf(during, part.doing),
        part,
        lead: this.threadLead(part.thread, whole, part),
      });
  }

  private addPart(row: Row, part: Part): void {
    const isRest =
      !part.place && row.parts.some(({ place, cause }) => place && cause === part.cause);
    this.list.push({
      kind: row.aside ? "aside" : "part",
      depth: 1,
      words: doingWords(this.page, part, isRest),
      ns: part.ns,
      bars: barsOf(part.bars, part.cause),
      part,
      lead: this.leadOf(row, part),
    });
    this.addBehind(row, part.behind, part.bars, 1);
  }

  private addStep(row: Row, words: Child[], part?: Part): void {
    this.list.push({
      kind: row.aside ? "aside" : "step",
      depth: 0,
      where: whereOf(this.page, row),
      words,
      ns: row.parts.length ? sum(row.parts) : length(row.time),
      bars: rowBars(row),
      part,
      row,
      lead: this.leadOf(row, part),
    });
  }

  private addQueue(row: Row): void {
    const { report } = this.page;
    const queued = row.parts.filter(({ cause }) => cause === causeOf("queue"));
    const others = row.parts.filter((part) => !queued.includes(part));
    const isMainly = sum(queued) >= sum(others);
    this.addStep(row, [isMainly ? queueWords(row) : causeWords(report, others[0].cause)]);
    const behind = queued.flatMap((part) => part.behind);
    this.addBehind(row, behind, [], 0);
    for (const part of behind.length ? [] : queued)
      if (part.place && part.ns >= MINOR_BEHIND * this.duration)
        this.list.push({
          kind: "behind",
          depth: 1,
          words: aheadWords(this.page, part),
          ns: part.ns,
          bars: barsOf(part.bars, part.doing),
          part,
          lead: this.threadLead(row.thread, row.time, part),
        });
    for (const part of others.slice(isMainly ? 0 : 1))
      if (part.ns >= this.least) this.addPart(row, part);
  }

  addRow(row: Row): void {
    const [main] = row.parts;
    const notable = row.parts.filter(({ ns }) => ns >= this.least);
    if (isQueue(row.kind)) {
      this.addQueue(row);
    } else if (row.kind === Step.Timer) {
      this.addStep(row, ["Not yet due"]);
    } else if (notable.length > 1 && !row.aside) {
      this.addStep(row, []);
      for (const part of notable) this.addPart(row, part);
    } else {
      this.addStep(row, main ? doingWords(this.page, main) : [], main);
      if (main) this.addBehind(row, main.behind, main.bars, 0);
    }
  }
}

/** Tasks that began while the request was in a queue are listed before that queue. */
function queuesBesideRuns(rows: Row[]): Row[] {
  const ordered = [...rows];
  for (let i = 1; i < ordered.length; i++) {
    const [before, row] = ordered.slice(i - 1, i + 1);
    if (row.aside && !before.aside && isQueue(before.kind)) ordered.splice(i - 1, 2, row, before);
  }
  return ordered;
}

export function linesOf(page: Page, series: Series, request: number, rows: Row[]) {
  const lines = new Lines(page, series, request);
  for (const row of queuesBesideRuns(rows)) lines.addRow(row);
  return lines.list;
}
