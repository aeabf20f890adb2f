// Figures by method, whatever stack it is in.

import { FrameType, Origin } from "./model";
import type { StackTree } from "./tree";

export interface MethodWeights {
  self: Float64Array;
  total: Float64Array;
  /** The total by tier: a method's are at `TIER_COUNT * name` and after, in `FrameType`'s order. */
  tiers(): Float64Array;
}

export const TIER_COUNT = FrameType.Inlined + 1;

export function methodWeights(
  tree: StackTree,
  nameCount: number,
  byStack: Float64Array,
): MethodWeights {
  const running = tree.run(byStack);
  const outermost = tree.outermost(nameCount);
  let self: Float64Array | undefined;
  const total = new Float64Array(nameCount);
  const { name, type, leaves } = tree;
  for (let node = 1; node < tree.size; node++)
    if (outermost[node]) total[name[node]] += tree.total(running, node);
  const tiers = () => {
    const sums = new Float64Array(TIER_COUNT * nameCount);
    for (let node = 1; node < tree.size; node++)
      if (outermost[node] && type[node] < TIER_COUNT)
        sums[TIER_COUNT * name[node] + type[node]] += tree.total(running, node);
    return sums;
  };
  const sumSelf = () => {
    const sums = new Float64Array(nameCount);
    for (let stack = 1; stack < leaves.length; stack++) sums[name[leaves[stack]]] += byStack[stack];
    return sums;
  };
  return {
    // Not every table shows it.
    get self() {
      self ??= sumSelf();
      return self;
    },
    total,
    tiers,
  };
}

/**
 * By stack, the name of the method that the findings charge it to, as `stack_site` does: the
 * application's innermost, or else a framework's, the JDK's, a C++ function or a C one. 0 for none.
 */
export function chargedNames(tree: StackTree, origins: Int32Array): Int32Array {
  const { parent, name, type } = tree;
  const rank = new Uint8Array(tree.size);
  const charged = new Int32Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    const origin = origins[name[node]];
    const native = type[node] === FrameType.Cpp ? 2 : Number(type[node] === FrameType.Native);
    const own = origin === Origin.NotJava ? native : 2 + origin;
    const takes = own > 0 && own >= rank[parent[node]];
    rank[node] = takes ? own : rank[parent[node]];
    charged[node] = takes ? name[node] : charged[parent[node]];
  }
  return tree.leaves.map((leaf) => charged[leaf]);
}

/** By name: its weight with that of the library code below it. `charged` is from chargedNames. */
export function ownWeights(charged: Int32Array, nameCount: number, byStack: Float64Array) {
  const own = new Float64Array(nameCount);
  for (let stack = 1; stack < charged.length; stack++) own[charged[stack]] += byStack[stack];
  own[0] = 0;
  return own;
}

/** Pairs of name and weight, the heaviest first. */
export type Ranking = [number, number][];

function rank(weights: Map<number, number>): Ranking {
  return [...weights].sort((a, b) => b[1] - a[1]);
}

/**
 * Who calls a method, and what it calls. Under recursion, a stack counts once: for the caller of
 * the outermost call, and for the callee of the innermost.
 */
export function neighbours(tree: StackTree, byStack: Float64Array, method: number) {
  const NONE = -1;
  const callerOf = new Int32Array(tree.size).fill(NONE);
  const calleeOf = new Int32Array(tree.size).fill(NONE);
  const callers = new Map<number, number>();
  const callees = new Map<number, number>();
  const add = (weights: Map<number, number>, name: number, weight: number) => {
    if (name !== NONE) weights.set(name, (weights.get(name) ?? 0) + weight);
  };
  const inside = new Uint8Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    const parent = tree.parent[node];
    const name = tree.name[node];
    if (name !== method && !inside[parent]) continue;
    inside[node] = 1;
    callerOf[node] = inside[parent] || !parent ? callerOf[parent] : tree.name[parent];
    if (name !== method) calleeOf[node] = tree.name[parent] === method ? name : calleeOf[parent];
  }
  tree.leaves.forEach((leaf, stack) => {
    if (!byStack[stack]) return;
    add(callers, callerOf[leaf], byStack[stack]);
    add(callees, calleeOf[leaf], byStack[stack]);
  });
  return { callers: rank(callers), callees: rank(callees) };
}

/** The weight of the stacks that hold a matching frame, each counted once. */
export function matchedWeight(tree: StackTree, byStack: Float64Array, matches: Uint8Array): number {
  const covered = new Uint8Array(tree.size);
  for (let node = 1; node < tree.size; node++)
    covered[node] = covered[tree.parent[node]] | matches[tree.name[node]];
  return byStack.reduce((sum, weight, stack) => sum + weight * covered[tree.leaves[stack]], 0);
}
