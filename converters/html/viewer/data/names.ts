// Frame names: how they shorten.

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
