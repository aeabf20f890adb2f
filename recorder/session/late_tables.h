/* Unwind tables that took too long to build while the recording waited, built on another thread. */
#pragma once

#include "native/elf/modules.h"

struct late_tables;

struct late_table {
    uint32_t module_id;
    int fd; /* for the caller; or -errno */
    char name[64];
};

/* NULL when memory is short. */
struct late_tables *late_tables_new(void);
/* Accepts NULL. Abandons what is unfinished. */
void late_tables_free(struct late_tables *late);
/* Returns 0 or -errno. The module need not outlive the call. */
MUST_CHECK int late_tables_add(struct late_tables *late, struct module_map *map,
                               const struct module *module);
/* Takes a table that is finished, and starts on the next. False when none is. Never waits. */
bool late_tables_take(struct late_tables *late, struct late_table *out);
