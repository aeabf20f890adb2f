// The frames of a flame graph. They are merged by name only when they are wide enough to be
// drawn, so a redraw costs what is visible and not what was recorded.

import { FrameType } from "./model";
import type { StackTree } from "./tree";

/** Weights by stack. */
export interface Weights {
  main: Float64Array;
  /** What the graph is coloured against: CPU time, or the other run. */
  other?: Float64Array;
  /** `main`, split by cause. A cause that does not occur has none. */
  parts?: (Float64Array | undefined)[];
}

/**
 * A frame is made of members, which are nodes of the tree. A member's carrier says which weight it
 * brings: that of all below a node or, in a reversed graph, that of one stack.
 */
class Source {
  readonly main: Float64Array;
  readonly other?: Float64Array;
  readonly byCause: (Float64Array | undefined)[];
  /** By name: the child that is being gathered. It is empty between calls of `children`. */
  readonly gathering: (FlameNode | undefined)[];

  constructor(
    readonly tree: StackTree,
    { main, other, parts = [] }: Weights,
    readonly reversed: boolean,
  ) {
    this.main = this.prepare(main);
    this.other = other && this.prepare(other);
    this.byCause = parts;
    this.gathering = new Array(tree.nameLimit).fill(undefined);
  }

  private prepare(byStack: Float64Array): Float64Array {
    return this.reversed ? byStack : this.tree.run(byStack);
  }

  /** Worked out only for the causes that are asked for. */
  part(cause: number): Float64Array | undefined {
    const part = this.byCause[cause];
    return part && this.prepare(part);
  }

  carried(weights: Float64Array | undefined, carrier: number): number {
    if (!weights) return 0;
    return this.reversed ? weights[carrier] : this.tree.total(weights, carrier);
  }

  all(weights: Float64Array | undefined): number {
    if (!weights || !this.reversed) return this.carried(weights, 0);
    return weights.reduce((sum, weight) => sum + weight, 0);
  }

  self(member: number, carrier: number): number {
    if (!this.reversed) return this.tree.self(this.main, member);
    return this.tree.leaves[carrier] === member ? this.main[carrier] : 0;
  }
}

export const ROOT_NAME = -1;

export class FlameNode {
  total = 0;
  other = 0;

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

  static root(tree: StackTree, weights: Weights, reversed: boolean): FlameNode {
    const source = new Source(tree, weights, reversed);

    const root = new FlameNode(source, null, ROOT_NAME);
    root.members.push(0);
    root.total = source.all(source.main);
    root.other = source.all(source.other);
    root.typeCache = FrameType.Mark;
    return root;
  }

  /** The widest first. */
  children(): FlameNode[] {
    if (this.childCache) return this.childCache;
    const { source } = this;
    const { tree, reversed, gathering } = source;
    const found: FlameNode[] = [];
    this.visitChildren((member, carrier) => {
      const main = source.carried(source.main, carrier);
      const other = source.carried(source.other, carrier);
      if (!main && !other) return;
      const name = tree.name[member];
      let child = gathering[name];
      if (!child) {
        child = new FlameNode(source, this, name);
        gathering[name] = child;
        found.push(child);
      }
      child.members.push(member);
      if (reversed) child.carriers.push(carrier);
      child.total += main;
      child.other += other;
    });
    for (const { name } of found) gathering[name] = undefined;
    this.childCache = found
      .filter((child) => child.total > 0)
      .sort((a, b) => b.total - a.total || a.name - b.name);
    return this.childCache;
  }

  private visitChildren(visit: (member: number, carrier: number) => void): void {
    const { parent, firstChild, nextSibling, leaves } = this.source.tree;
    if (!this.source.reversed) {
      for (const member of this.members)
        for (let child = firstChild[member]; child; child = nextSibling[child]) visit(child, child);
    } else if (this.parent) {
      const { members, carriers } = this;
      for (let i = 0; i < members.length; i++)
        if (parent[members[i]]) visit(parent[members[i]], carriers[i]);
    } else {
      for (let stack = 1; stack < leaves.length; stack++) visit(leaves[stack], stack);
    }
  }

  /** The weight of the stacks whose innermost frame this is. */
  self(): number {
    return this.members.reduce(
      (sum, member, i) => sum + this.source.self(member, this.carriers[i]),
      0,
    );
  }

  /** Pairs of frame type and weight, the heaviest first. */
  types(): [number, number][] {
    const { tree, main } = this.source;
    const weights: number[] = new Array(FrameType.Count).fill(0);
    this.members.forEach((member, i) => {
      weights[tree.type[member]] += this.source.carried(main, this.carriers[i]);
    });
    return [...weights.entries()].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);
  }

  mainType(): number {
    const { members, source } = this;
    this.typeCache ??= members.length === 1 ? source.tree.type[members[0]] : this.types()[0][0];
    return this.typeCache;
  }

  /** One cause's part of the total. */
  part(cause: number): number {
    const { source } = this;
    const part = source.part(cause);
    if (!part || !this.parent) return source.all(part);
    return this.carriers.reduce((sum, carrier) => sum + source.carried(part, carrier), 0);
  }

  /** The total, split by cause. */
  parts(): number[] {
    this.partCache ??= this.source.byCause.map((_, cause) => this.part(cause));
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
