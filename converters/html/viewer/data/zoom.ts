// Finds the frame that the reader zoomed into. Folding changes the framework's frames on the way
// to it, so where the path no longer exists, it is followed by its other frames alone.

import type { FlameNode } from "./flame-node";
import { isFramework } from "./model";

/** The frames of this name below `from`, with none but frames that may be skipped in between. */
function reach(from: FlameNode[], name: number, skips: (name: number) => boolean): FlameNode[] {
  const found: FlameNode[] = [];
  const open = [...from];
  for (let node = open.pop(); node; node = open.pop())
    for (const child of node.children())
      if (child.name === name) found.push(child);
      else if (skips(child.name)) open.push(child);
  return found;
}

/** `path` holds names, as in `State.zoom`. Where its end is gone, this is the last frame left. */
export function findZoomed(root: FlameNode, path: number[], origins: Int32Array): FlameNode {
  const exact = root.descend(path);
  const depth = exact.path().length;
  if (depth === path.length) return exact;

  const isFolded = (name: number) => name >= origins.length;
  const skips = (name: number) => isFolded(name) || isFramework(origins[name]);
  let best = exact;
  let candidates = [root];
  for (const [step, name] of path.entries()) {
    if (skips(name) && step < path.length - 1) continue;
    candidates = reach(candidates, isFolded(name) ? name - origins.length : name, skips);
    if (!candidates.length) break;
    if (step >= depth) best = candidates.reduce((a, b) => (b.total > a.total ? b : a));
  }
  return best;
}
