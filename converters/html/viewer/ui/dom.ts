// Builds elements. Strings always become text nodes, so no name is ever read as markup.

export type Child = Node | string | false | null | undefined;

type Properties<T> = Partial<Omit<T, "style" | "innerHTML" | "outerHTML">> & { css?: string };

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function el<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  properties: Properties<HTMLElementTagNameMap[K]> | string = "",
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  if (typeof properties !== "string") {
    const { css, ...rest } = properties;
    Object.assign(element, rest);
    if (css) element.style.cssText = css;
  } else if (properties) {
    element.className = properties;
  }
  element.append(...present(children));
  return element;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...present(children));
}

export function button(
  label: Child,
  title: string,
  onclick: () => void,
  className = "button",
): HTMLButtonElement {
  return el("button", { type: "button", className, title, onclick }, label);
}

export function setPressed(element: Element, pressed: boolean): void {
  element.setAttribute("aria-pressed", String(pressed));
}

/** A legend entry. `colour` names a custom property of the style sheet. */
export function swatch(colour: string, ...label: Child[]): HTMLElement {
  return el("span", "key", el("i", { css: `background: var(--${colour})` }), ...label);
}

/** Read once for each canvas, because asking the browser is slow. */
let ratio = 1;

/** Sizes and clears a canvas. The context draws in CSS pixels, at the screen's full density. */
export function prepareCanvas(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  ratio = devicePixelRatio;
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  canvas.style.width = `${canvas.width / ratio}px`;
  canvas.style.height = `${canvas.height / ratio}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(ratio, ratio);
  context.textBaseline = "middle";
  context.textRendering = "optimizeSpeed";
  return context;
}

/** Moves a coordinate to the nearest edge of a screen pixel. */
export function snap(x: number): number {
  return Math.round(x * ratio) / ratio;
}

/** A sentence in which no option, such as `-XX:+Flag`, is broken after its dash. */
export function sentence(text: string): Child[] {
  return text
    .split(/(?<=[ (])(--?[A-Za-z])/)
    .map((part, i) => (i % 2 ? el("span", "unbroken", part) : part));
}

/** What a second click would undo, or what slides under the pointer after the first. */
const CLICKED_ONCE = "[aria-pressed]:not(.controls *), [aria-expanded], .chip, .flame";

/** Makes a double click on those do what one click does. */
export function ignoreSecondClicks(): void {
  const ignore = (event: MouseEvent) => {
    if (event.detail > 1 && (event.target as Element).closest(CLICKED_ONCE))
      event.stopPropagation();
  };
  addEventListener("click", ignore, { capture: true });
}
