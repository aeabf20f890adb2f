// Shorter stacks for the graph. Tables and search shares always use the recorded ones.

import { FrameType, isFramework, Origin } from "./model";
import { StackTree } from "./tree";

/** A shorter run of framework frames is not worth hiding. */
const SHORTEST_RUN = 2;

export interface FoldOptions {
  framework: boolean;
  recursion: boolean;
  /** The names that a search found, which are never hidden. */
  matches: Uint8Array | null;
}

class TreeBuilder {
  readonly parent: Int32Array;
  readonly name: Int32Array;
  readonly type: Uint8Array;
  private size = 1;

  constructor(capacity: number) {
    this.parent = new Int32Array(capacity);
    this.name = new Int32Array(capacity);
    this.type = new Uint8Array(capacity).fill(FrameType.Mark, 0, 1);
  }

  add(parent: number, name: number, type: number): number {
    this.parent[this.size] = parent;
    this.name[this.size] = name;
    this.type[this.size] = type;
    return this.size++;
  }

  /** The node named `name` among `node` and its callers, or 0. */
  findAbove(node: number, name: number): number {
    let at = node;
    while (at && this.name[at] !== name) at = this.parent[at];
    return at;
  }

  finish(leaves: Int32Array): StackTree {
    const { parent, name, type, size } = this;
    return new StackTree(
      parent.subarray(0, size),
      name.subarray(0, size),
      type.subarray(0, size),
      leaves,
    );
  }
}

/**
 * A run of framework frames that leads to the application's code becomes one frame, whose name is
 * `origin.length` plus that of the run's first. A run that ends a stack stays, because the time
 * is spent there. A recursive call goes back to the frame that it repeats; framework methods such
 * as `forEach` recur by chance, so only their direct recursion is folded.
 */
export function fold(source: StackTree, origin: Int32Array, options: FoldOptions): StackTree {
  if (!options.framework && !options.recursion) return source;
  const capacity = 2 * source.size;
  const out = new TreeBuilder(capacity);
  const home = new Int32Array(source.size);
  const runStart = new Int32Array(capacity);
  const runLength = new Uint8Array(capacity);
  const foldedRun = new Int32Array(capacity);

  for (let node = 1; node < source.size; node++) {
    const name = source.name[node];
    const foldable = isFramework(origin[name]) && !options.matches?.[name];
    const isApplication = origin[name] === Origin.Application;
    let parent = home[source.parent[node]];
    if (options.recursion) {
      if (parent && out.name[parent] === name) home[node] = parent;
      else if (!isFramework(origin[name])) home[node] = out.findAbove(parent, name);
      if (home[node]) continue;
    }
    if (options.framework && isApplication && runLength[parent] >= SHORTEST_RUN) {
      const first = runStart[parent];
      foldedRun[first] ||= out.add(
        out.parent[first],
        origin.length + out.name[first],
        FrameType.Folded,
      );
      parent = foldedRun[first];
    }
    const added = out.add(parent, name, source.type[node]);
    home[node] = added;
    if (foldable) {
      runStart[added] = runStart[parent] || added;
      runLength[added] = Math.min(SHORTEST_RUN, runLength[parent] + 1);
    }
  }
  return out.finish(source.leaves.map((leaf) => home[leaf]));
}
