// Frame names: how they shorten, and which of them a search finds.

import { ROOT_NAME } from "./flame-node";

/** A Java package, with slashes or dots, in front of a class. */
const PACKAGE = /^(?:[a-z_][\w$]*[./])+(?=[A-Z$])/;

/** The package, and the rest. */
export function splitName(name: string): [string, string] {
  const prefix = PACKAGE.exec(name)?.[0] ?? "";
  return [prefix, name.slice(prefix.length)];
}

/** For where room is short: also without the address in the name of a lambda's class. */
export function shortName(name: string): [string, string] {
  const [prefix, rest] = splitName(name);
  return [prefix, rest.replace(/[+./]0x[0-9a-f]{8,}(?=\.)/, "")];
}

/** Also names the root, and the frames that stand for folded ones. */
export function frameName(names: string[], name: number): string {
  if (name === ROOT_NAME) return "all";
  return name < names.length ? names[name] : `${names[name - names.length]} ⋯ framework`;
}

export interface Search {
  matches: Uint8Array;
  /** The query is no regular expression, and was looked for as it is. */
  literal: boolean;
}

/** Letter case matters only when the query has capitals. */
export function searchNames(names: string[], query: string): Search | null {
  if (!query) return null;
  const flags = /[A-Z]/.test(query.replace(/\\./g, "")) ? "" : "i";
  let pattern: RegExp | null = null;
  try {
    pattern = new RegExp(query, flags);
  } catch {
    // Half-typed expressions, and names such as "byte[", are looked for as text.
  }
  // A name that was pasted is found although "$" and "[" mean something in an expression.
  const found = (name: string) => name.includes(query) || pattern?.test(name);
  return { matches: Uint8Array.from(names, (name) => (found(name) ? 1 : 0)), literal: !pattern };
}
