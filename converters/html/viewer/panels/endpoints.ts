// The endpoints that the JVM served. Choosing one narrows the whole page to its requests.

import { toggleEndpoint } from "../actions";
import type { Series, Served } from "../data/model";
import type { Page } from "../data/page";
import { rankCauses } from "../graph/describe";
import { el } from "../ui/dom";
import { type Column, Table } from "../ui/table";
import { formatCount, formatShare, formatTime } from "../ui/units";

/** By endpoint and then by cause: the time in its slow requests that were kept. */
export function slowSplits(page: Page, series: Series | undefined): Float64Array[] {
  return page.cached("slow splits", [series], () => {
    const { split = [], labels = [], label = [], slow = [] } = series ?? {};
    const sums = labels.map(() => new Float64Array(split.length));
    slow.forEach((isSlow, request) => {
      for (let cause = 0; isSlow && cause < split.length; cause++)
        sums[label[request]][cause] += split[cause][request];
    });
    return sums;
  });
}

/** A bar as long as the endpoint's share of the slow time, and divided by cause. */
function causeBar(split: ArrayLike<number>, share: number): HTMLElement {
  const causes = rankCauses(split);
  const total = causes.reduce((sum, [, ns]) => sum + ns, 0);
  const parts = causes.map(([{ key }, ns]) =>
    el("i", { css: `width: ${(100 * share * ns) / total}%; background: var(--${key})` }),
  );
  const title = causes.map(([{ label }, ns]) => `${label} ${formatShare(ns, total)}`).join(", ");
  return el("span", { className: "parts", title }, ...parts);
}

function columnsOf({ endpoints, tail, open }: Served, splits: Float64Array[]): Column<number>[] {
  const time = (id: "p50" | "p99" | "max", heading: string): Column<number> => ({
    id,
    heading,
    value: (row) => endpoints[row][id],
    content: (row) => (endpoints[row].count ? formatTime(endpoints[row][id]) : ""),
  });
  const count = (id: "count" | "open", heading: string): Column<number> => ({
    id,
    heading,
    value: (row) => endpoints[row][id],
    content: (row) => (endpoints[row][id] ? formatCount(endpoints[row][id]) : ""),
  });
  const share: Column<number> = {
    id: "tail",
    heading: "Slow time",
    hint: "Its share of the time in slow requests",
    value: (row) => endpoints[row].tail,
    content: (row) => (endpoints[row].tail ? formatShare(endpoints[row].tail, tail) : ""),
  };
  const causes: Column<number> = {
    id: "causes",
    heading: "By cause",
    className: "picture",
    content: (row) => causeBar(splits[row] ?? [], endpoints[row].tail / tail),
  };
  const times = [time("p50", "p50"), time("p99", "p99"), time("max", "Slowest")];
  return [
    count("count", "Requests"),
    ...times,
    ...(tail ? [share, causes] : []),
    ...(open ? [count("open", "Open")] : []),
  ];
}

export class EndpointTable {
  readonly element: HTMLElement;
  private readonly table: Table<number>;

  constructor(
    private readonly page: Page,
    private readonly served: Served,
  ) {
    const kept = new Set(page.servedSeries?.label);
    this.table = new Table<number>({
      id: "endpoint",
      heading: "Endpoint",
      key: (row) => row,
      name: (row) => served.endpoints[row].name,
      isDisabled: (row) => !kept.has(row),
      onChoose: (row) => toggleEndpoint(page, row),
      onSort: (endpointSort) => page.update({ endpointSort }),
    });
    this.element = this.table.element;
  }

  /** Those with most of the slow requests' time come first, as in the findings. */
  render(): void {
    const { page, served, table } = this;
    const { endpointSort } = page.state;
    page.cached("endpoint rows", [endpointSort], () => {
      const columns = columnsOf(served, slowSplits(page, page.servedSeries));
      table.show([...served.endpoints.keys()], columns, endpointSort, "tail", "count");
    });
    table.press((row) => row === page.endpoint);
  }
}
