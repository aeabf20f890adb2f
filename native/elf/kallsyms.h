/* Names of kernel functions. */
#pragma once

#include "common/error.h"

struct kallsyms;

/*
 * Fails, naming the cause and the fix, where addresses are hidden. The caller owns *out. It returns
 * at once and reads on a second thread, for which the first kallsyms_name waits: call it early.
 */
MUST_CHECK int kallsyms_load(struct kallsyms **out, struct error *err);
/* Accepts NULL. */
void kallsyms_free(struct kallsyms *symbols);
/* NULL when unknown. The name is good as long as `symbols`. */
const char *kallsyms_name(struct kallsyms *symbols, uint64_t address);
