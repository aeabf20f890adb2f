// The frames of a flame graph. They are merged by name only when they are wide enough to be
// drawn, so a redraw costs what is visible and not what was recorded.

import { FrameType } from "./model";
import type { StackTree } from "./tree";

/** Weights by node. */
export interface Weights {
  main: Float64Array;
  /** What the graph is coloured against: CPU time, or the other run. */
  other?: Float64Array;
  /** `main`, split by cause. A cause that does not occur has none. */
  parts?: (Float64Array | undefined)[];
}

export function mapWeights(weights: Weights, map: (of: Float64Array) => Float64Array): Weights {
  const { main, other, parts } = weights;
  return { main: map(main), other: other && map(other), parts: parts?.map((p) => p && map(p)) };
}

interface Source {
  tree: StackTree;
  reversed: boolean;
  self: Weights;
  /** The weight that a member brings: all below it, or when reversed, its leaf's own. */
  carried: Weights;
}

export const ROOT_NAME = -1;

export class FlameNode {
  total = 0;
  other = 0;
  /** The tree's nodes that were merged into this one, and for each, where its weight is kept. */
  private readonly members: number[] = [];
  private readonly carriers: number[];
  private childCache?: FlameNode[];
  private typeCache?: number;
  private partCache?: number[];

  private constructor(
    private readonly source: Source,
    readonly parent: FlameNode | null,
    readonly name: number,
  ) {
    this.carriers = source.reversed ? [] : this.members;
  }

  static root(tree: StackTree, self: Weights, reversed: boolean): FlameNode {
    const totals = mapWeights(self, (weights) => tree.totals(weights));
    const source = { tree, reversed, self, carried: reversed ? self : totals };
    const root = new FlameNode(source, null, ROOT_NAME);
    root.members.push(0);
    root.total = totals.main[0];
    root.other = totals.other?.[0] ?? 0;
    root.typeCache = FrameType.Mark;
    root.partCache = totals.parts?.map((part) => part?.[0] ?? 0);
    return root;
  }

  /** The widest first. */
  children(): FlameNode[] {
    if (this.childCache) return this.childCache;
    const { tree, carried, reversed } = this.source;
    const byName = new Map<number, FlameNode>();
    this.visitChildren((member, carrier) => {
      const main = carried.main[carrier];
      const other = carried.other ? carried.other[carrier] : 0;
      if (!main && !other) return;
      let child = byName.get(tree.name[member]);
      if (!child) {
        child = new FlameNode(this.source, this, tree.name[member]);
        byName.set(child.name, child);
      }
      child.members.push(member);
      if (reversed) child.carriers.push(carrier);
      child.total += main;
      child.other += other;
    });
    this.childCache = [...byName.values()]
      .filter((child) => child.total > 0)
      .sort((a, b) => b.total - a.total || a.name - b.name);
    return this.childCache;
  }

  private visitChildren(visit: (member: number, carrier: number) => void): void {
    const { parent, firstChild, nextSibling, size } = this.source.tree;
    if (!this.source.reversed) {
      for (const member of this.members)
        for (let child = firstChild[member]; child; child = nextSibling[child]) visit(child, child);
    } else if (this.parent) {
      this.members.forEach((member, i) => {
        if (parent[member]) visit(parent[member], this.carriers[i]);
      });
    } else {
      for (let leaf = 1; leaf < size; leaf++) visit(leaf, leaf);
    }
  }

  /** The weight of the stacks whose innermost frame this is. */
  self(): number {
    let self = 0;
    this.members.forEach((member, i) => {
      if (member === this.carriers[i]) self += this.source.self.main[member];
    });
    return self;
  }

  /** Pairs of frame type and weight, the heaviest first. */
  types(): [number, number][] {
    const { tree, carried } = this.source;
    const weights: number[] = new Array(FrameType.Count).fill(0);
    this.members.forEach((member, i) => {
      weights[tree.type[member]] += carried.main[this.carriers[i]];
    });
    return [...weights.entries()].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);
  }

  mainType(): number {
    this.typeCache ??= this.types()[0][0];
    return this.typeCache;
  }

  /** The total, split by cause. */
  parts(): number[] {
    this.partCache ??= (this.source.carried.parts ?? []).map((part) =>
      part ? this.carriers.reduce((sum, carrier) => sum + part[carrier], 0) : 0,
    );
    return this.partCache;
  }

  /** The nodes from below the root down to this one. */
  path(): FlameNode[] {
    const path: FlameNode[] = [];
    for (let node: FlameNode = this; node.parent; node = node.parent) path.push(node);
    return path.reverse();
  }

  /** Follows names downwards, as far as they exist. */
  descend(names: number[]): FlameNode {
    let node: FlameNode = this;
    for (const name of names) {
      const child = node.children().find((candidate) => candidate.name === name);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
