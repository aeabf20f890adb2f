// Keeps the page usable by keyboard: a list is one tab stop, and a redraw never drops the focus.

const FOCUSABLE = "button, input, select, [tabindex]";

function isShown(element: Element): boolean {
  return element.getClientRects().length > 0;
}

/**
 * Runs `redraw`. If that removes or hides the focused element, the focus goes to its successor of
 * the same id, or else to the nearest control that is left.
 */
export function keepFocus(redraw: () => void): void {
  const focused = document.activeElement;
  const ancestors: Element[] = [];
  for (let at = focused?.parentElement; at; at = at.parentElement) ancestors.push(at);
  redraw();
  if (!focused || focused === document.body || isShown(focused)) return;
  const nearby = ancestors.flatMap((at) => [...at.querySelectorAll<HTMLElement>(FOCUSABLE)]);
  const successor = focused.id ? document.getElementById(focused.id) : null;
  const next =
    successor && isShown(successor)
      ? successor
      : nearby.find((control) => control.tabIndex >= 0 && isShown(control));
  next?.focus({ preventScroll: true });
}

const PAGE_STEP = 10;

/** The row that a key leads to in a list, or undefined for a key that does not move. */
export function rowAfterKey(key: string, row: number, count: number): number | undefined {
  const steps: Record<string, number> = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: PAGE_STEP,
    PageUp: -PAGE_STEP,
    End: count,
    Home: -count,
  };
  return key in steps ? Math.max(0, Math.min(count - 1, row + steps[key])) : undefined;
}

/**
 * Makes the items of a list one tab stop, with the arrow keys to move among them. Call it whenever
 * the list has been filled.
 */
export function rove(list: HTMLElement, selector: string): void {
  const items = [...list.querySelectorAll<HTMLElement>(selector)].filter(
    (item) => !item.matches(":disabled"),
  );
  const chosen = (item: Element) => item.matches("[aria-pressed=true], [aria-expanded=true]");
  const stopAt = (stop?: Element) => {
    for (const item of items) item.tabIndex = item === stop ? 0 : -1;
  };
  stopAt(items.find((item) => item === document.activeElement) ?? items.find(chosen) ?? items[0]);
  list.onkeydown = (event) => {
    const from = items.indexOf(event.target as HTMLElement);
    const to = from < 0 ? undefined : rowAfterKey(event.key, from, items.length);
    if (to === undefined) return;
    event.preventDefault();
    stopAt(items[to]);
    items[to].focus();
  };
}
