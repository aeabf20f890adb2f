// Opens what html_payload.c packs: JSON, a NUL, then the columns that the JSON points into.

import type { Report } from "./model";

interface ColumnReference {
  column: "ids" | "amounts" | "times" | "texts";
  at: number;
  bytes: number;
  count: number;
  step: number;
}

/** What a comparison leaves out. */
const UNTIMED: Partial<Report> = {
  from: 0,
  to: 0,
  threads: { name: [], tid: new Float64Array() },
  tracks: [],
  series: [],
  findings: [],
};

async function inflate(base64: string): Promise<Uint8Array> {
  const binary = atob(base64);
  const packed = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  const [unpacked] = await Promise.all([
    new Response(stream.readable).arrayBuffer(),
    writer.write(packed),
    writer.close(),
  ]);
  return new Uint8Array(unpacked);
}

/** Varints can exceed 32 bits, so this multiplies where C would shift. */
function readNumbers(
  bytes: Uint8Array,
  delta: boolean,
  step: number,
  out: Int32Array | Float64Array,
) {
  let at = 0;
  let previous = 0;
  for (let i = 0; i < out.length; i++) {
    let byte = bytes[at++];
    const negative = byte & 1;
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes[at++];
      value += (byte & 127) * scale;
    }
    if (delta) {
      previous += negative ? -(value + 1) / 2 : value / 2;
      value = previous;
    }
    out[i] = value * step;
  }
  return out;
}

function decodeText(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

function readColumn(columns: Uint8Array, { column, at, bytes, count, step }: ColumnReference) {
  const source = columns.subarray(at, at + bytes);
  if (column === "texts") return decodeText(source).split("\0", count);
  const out = column === "ids" ? new Int32Array(count) : new Float64Array(count);
  return readNumbers(source, column === "times", step, out);
}

export async function openPayload(base64: string): Promise<Report> {
  const bytes = await inflate(base64);
  const end = bytes.indexOf(0);
  const columns = bytes.subarray(end + 1);
  const written: Partial<Report> = JSON.parse(decodeText(bytes.subarray(0, end)), (_, value) =>
    value?.column ? readColumn(columns, value) : value,
  );
  for (const { weight, duration } of written.tracks ?? [])
    for (let i = 0; i < weight.length; i++) weight[i] = weight[i] ? weight[i] - 1 : duration[i];
  return { ...UNTIMED, ...written } as Report;
}
