// Frames as columns. Node 0 is the root, and a parent always comes before its children.

import { FrameType, type Report } from "./model";

/**
 * Weights by stack, added up in the tree's order, in which all the stacks below a node are
 * neighbours. Any node's total is then one subtraction, so a new selection costs nothing per node.
 */
type Running = Float64Array;

export class StackTree {
  readonly size: number;
  /** Every name is below this. */
  readonly nameLimit: number;
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
  /** By node, places in the order: its own stacks begin, those below it begin, and those end. */
  private readonly start: Int32Array;
  private readonly below: Int32Array;
  private readonly end: Int32Array;
  private readonly order: Int32Array;
  private outermostCache?: Uint8Array;
  /** The graph and the table ask for the same sums. */
  private readonly runs = new WeakMap<Float64Array, Running>();

  /**
   * `name` indexes the report's names; one method has a node for each tier that it ran in.
   * `leaves` gives the node in which each of the report's stacks ends.
   */
  constructor(
    readonly parent: Int32Array,
    readonly name: Int32Array,
    readonly type: Uint8Array,
    readonly leaves: Int32Array,
  ) {
    const size = parent.length;
    const [firstChild, nextSibling, start, below, end] = Array.from(
      { length: 5 },
      () => new Int32Array(size),
    );
    for (const leaf of leaves) below[leaf]++;
    const count = below.slice();
    let highest = 0;
    for (let node = size - 1; node > 0; node--) {
      highest = Math.max(highest, name[node]);
      nextSibling[node] = firstChild[parent[node]];
      firstChild[parent[node]] = node;
      count[parent[node]] += count[node];
    }
    this.nameLimit = highest + 1;
    end[0] = below[0];
    for (let node = 1; node < size; node++) {
      start[node] = end[parent[node]];
      end[parent[node]] += count[node];
      below[node] += start[node];
      end[node] = below[node];
    }
    const free = start.slice();
    this.order = new Int32Array(leaves.length);
    for (let stack = 0; stack < leaves.length; stack++) this.order[free[leaves[stack]]++] = stack;
    [this.size, this.firstChild, this.nextSibling] = [size, firstChild, nextSibling];
    [this.start, this.below, this.end] = [start, below, end];
  }

  run(byStack: Float64Array): Running {
    const known = this.runs.get(byStack);
    if (known) return known;
    const { order } = this;
    const running = new Float64Array(order.length + 1);
    for (let i = 0; i < order.length; i++) running[i + 1] = running[i] + byStack[order[i]];
    this.runs.set(byStack, running);
    return running;
  }

  self(running: Running, node: number): number {
    return running[this.below[node]] - running[this.start[node]];
  }

  total(running: Running, node: number): number {
    return running[this.end[node]] - running[this.start[node]];
  }

  /** Adds the total of each marked node to the entry of its name. */
  addByName(sums: Float64Array, running: Running, marks: Uint8Array): void {
    const { size, name, start, end } = this;
    for (let node = 1; node < size; node++)
      if (marks[node]) sums[name[node]] += running[end[node]] - running[start[node]];
  }

  /** The same, with an entry for each of a name's first `tiers` frame types. */
  sumByTier(tiers: number, nameCount: number, running: Running, marks: Uint8Array): Float64Array {
    const { size, name, type, start, end } = this;
    const sums = new Float64Array(tiers * nameCount);
    for (let node = 1; node < size; node++)
      if (marks[node] && type[node] < tiers)
        sums[tiers * name[node] + type[node]] += running[end[node]] - running[start[node]];
    return sums;
  }

  /** Marks the nodes whose name is in none of their callers, so that recursion counts once. */
  outermost(nameCount: number): Uint8Array {
    if (this.outermostCache) return this.outermostCache;
    const { parent, name, firstChild, nextSibling } = this;
    const marks = new Uint8Array(this.size);
    const open = new Int32Array(nameCount);
    let node = firstChild[0];
    while (node) {
      marks[node] = open[name[node]]++ === 0 ? 1 : 0;
      let next = firstChild[node];
      for (; node && !next; node = parent[node]) {
        open[name[node]]--;
        next = nextSibling[node];
      }
      node = next;
    }
    this.outermostCache = marks;
    return marks;
  }
}

export function recordedTree({ nodes, frames, leaves }: Report): StackTree {
  const size = nodes.frame.length;
  const parent = new Int32Array(size);
  const name = new Int32Array(size);
  const type = new Uint8Array(size);
  type[0] = FrameType.Mark;
  for (let node = 1; node < size; node++) {
    parent[node] = node - nodes.parentDistance[node];
    name[node] = frames.name[nodes.frame[node]];
    type[node] = frames.type[nodes.frame[node]];
  }
  return new StackTree(parent, name, type, Int32Array.from(leaves));
}
