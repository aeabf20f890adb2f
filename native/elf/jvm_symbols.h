/* The names of libjvm.so's functions, which also say why a thread waits inside the JVM. */
#pragma once

#include "native/process/process.h"

/* Whether a recording of this JVM would lack them. If so, `why` gives the effect and the fix. */
bool jvm_symbols_missing(const struct process *process, struct error *why);
/* Writes that sentence for a libjvm.so in which no symbols were found. */
void jvm_symbols_explain(const struct mapping *libjvm, struct error *why);
/* Gives the file addresses of one-byte variables, by their mangled names. False if any is missing.
 */
MUST_CHECK bool jvm_symbols_find_bytes(const struct process *process, const char *const *names,
                                       size_t count, uint64_t *addresses);
