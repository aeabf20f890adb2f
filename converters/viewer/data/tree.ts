// Stacks as columns. Node 0 is the root, and a parent always comes before its children.

import { FrameType, type Report } from "./model";

export class StackTree {
  readonly size: number;
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
  private outermostCache?: Uint8Array;

  /** `name` indexes the report's names. One method has a node for each tier that it ran in. */
  constructor(
    readonly parent: Int32Array,
    readonly name: Int32Array,
    readonly type: Uint8Array,
  ) {
    this.size = parent.length;
    this.firstChild = new Int32Array(this.size);
    this.nextSibling = new Int32Array(this.size);
    for (let node = this.size - 1; node > 0; node--) {
      this.nextSibling[node] = this.firstChild[parent[node]];
      this.firstChild[parent[node]] = node;
    }
  }

  /** Each node's own weight plus that of all below it. */
  totals(self: Float64Array): Float64Array {
    const { parent } = this;
    const total = self.slice();
    for (let node = this.size - 1; node > 0; node--) total[parent[node]] += total[node];
    return total;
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

export function recordedTree({ stacks, frames }: Report): StackTree {
  const size = stacks.frame.length;
  const parent = new Int32Array(size);
  const name = new Int32Array(size);
  const type = new Uint8Array(size);
  type[0] = FrameType.Mark;
  for (let node = 1; node < size; node++) {
    parent[node] = node - stacks.parentDistance[node];
    name[node] = frames.name[stacks.frame[node]];
    type[node] = frames.type[stacks.frame[node]];
  }
  return new StackTree(parent, name, type);
}
