// `enum cause` of analysis/cause.h. A key also names the cause's colour in the style sheet.

export const CAUSES = [
  { key: "cpu", label: "CPU" },
  { key: "gc", label: "GC" },
  { key: "lock", label: "Lock" },
  { key: "io", label: "I/O" },
  { key: "sleep", label: "Sleep" },
  { key: "park", label: "Park" },
  { key: "runqueue", label: "Run queue" },
  { key: "unmounted", label: "Unmounted" },
  { key: "unknown", label: "Unknown" },
];

export const CAUSE_CPU = 0;
export const CAUSE_GC = 1;
export const CAUSE_UNMOUNTED = 7;
