// Which frames a search finds. A pasted name is found as it is, whatever signs it holds.

export interface Search {
  matches: Uint8Array;
  /** The query was read as a regular expression. */
  isExpression: boolean;
}

/** Brackets, "$" and "." are not enough: "[lost]", "byte[]" and "Map$Entry.get" are names. */
const EXPRESSION = /[|\\*+?^{]|\$$|.\[\w-\w|\[\w-\w.*\]./;
/** What differs from run to run in the name of a lambda's class. The findings leave it out. */
const LAMBDA_ID = /(?<=\$\$Lambda)(?:\$\d+)?(?:[+.]0x[0-9a-f]+)?/;
/** Around a method: the "at" and "(Shop.java:31)" of a stack trace, and the ":31" of a finding. */
const PLACE = /^at (?:[\w.@]+\/+(?=\w+\.))?|\([\w$]+\.\w+:\d+\)$|:\d+$/g;

/** Frames have slashes between packages, where findings and source code have dots. */
function dotted(name: string): string {
  return name.replaceAll("/", ".");
}

function mark(names: string[], test: (name: string) => boolean): Uint8Array {
  return Uint8Array.from(names, (name) => (test(name) ? 1 : 0));
}

/** The whole name of a method finds that method alone, and not the longer names that hold it. */
function findText(names: string[], query: string, ignoreCase: boolean): Uint8Array {
  const wanted = dotted(query);
  const spellings = (name: string) => {
    const plain = dotted(ignoreCase ? name.toLowerCase() : name);
    return plain.includes("$$") ? [plain, plain.replace(LAMBDA_ID, "")] : [plain];
  };
  const partly = mark(names, (name) => spellings(name).some((text) => text.includes(wanted)));
  if (ignoreCase || !wanted.includes(".")) return partly;
  const wholly = partly.map((found, i) => Number(found && spellings(names[i]).includes(wanted)));
  return wholly.includes(1) ? wholly : partly;
}

function parseExpression(query: string, ignoreCase: boolean): RegExp | null {
  try {
    return EXPRESSION.test(query) ? new RegExp(query, ignoreCase ? "i" : "") : null;
  } catch {
    // It is half typed.
    return null;
  }
}

/** Letter case matters only when the query has capitals. */
export function searchNames(names: string[], typed: string): Search | null {
  const query = typed.trim();
  if (!query) return null;
  const ignoreCase = !/[A-Z]/.test(query.replace(/\\./g, ""));
  let matches = findText(names, query, ignoreCase);
  const method = query.replace(PLACE, "");
  if (!matches.includes(1) && method && method !== query)
    matches = findText(names, method, ignoreCase);
  const pattern = matches.includes(1) ? null : parseExpression(query, ignoreCase);
  if (pattern) matches = mark(names, (name) => pattern.test(name) || pattern.test(dotted(name)));
  return { matches, isExpression: Boolean(pattern) };
}
