/* The names of libjvm.so's functions, which also say why a thread waits inside the JVM. */
#pragma once

#include "native/elf/symbols.h"
#include "native/process/process.h"

/* Whether a recording of this JVM would lack them. If so, `why` gives the effect and the fix. */
bool jvm_symbols_missing(const struct process *process, struct error *why);
/* Writes that sentence for a libjvm.so in which no symbols were found. */
void jvm_symbols_explain(const struct mapping *libjvm, struct error *why);

struct jvm_variable {
    const char *name; /* mangled */
    uint64_t size;    /* or ANY_SIZE */
};

/* Gives the variables' file addresses, and 0 for one that is missing. False if any is. */
bool jvm_symbols_find_variables(const struct process *process, const struct jvm_variable *variables,
                                size_t count, uint64_t *addresses);
