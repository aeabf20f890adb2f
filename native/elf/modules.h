/* The executable files that a process has mapped, the vDSO included: names and unwind tables. */
#pragma once

#include "native/process/process.h"

struct module {
    uint32_t id;         /* never reused in one map */
    uint64_t start, end; /* of its executable mappings */
    uint64_t bias;       /* a run-time address minus the address in the file */
    const char *name;    /* "libz.so.1.2.13", "[vdso]" */
};

struct symbol {
    const char *name; /* demangled, without parameters; good until the next call on the map */
    bool mangled;     /* it was C++ or Rust */
};

struct module_map;

/* `process` must outlive the map, which starts empty. On success the caller owns *out. */
MUST_CHECK int module_map_new(const struct process *process, struct module_map **out,
                              struct error *err);
/* Accepts NULL. */
void module_map_free(struct module_map *map);
/*
 * Reads the mappings again, and opens new files at once, so that they can be read after the
 * process has died. True when a module came or went; pointers to modules are then stale. A dead
 * process leaves the map as it was.
 */
bool module_map_refresh(struct module_map *map);
/*
 * Whether a library seems to have come or gone since the last refresh. It costs microseconds, where
 * a refresh can cost milliseconds. A swap for one of equal size may take several calls to notice.
 */
bool module_map_seems_stale(struct module_map *map);
/* Modules are in address order. */
size_t module_map_count(const struct module_map *map);
const struct module *module_map_at(const struct module_map *map, size_t index);
/* NULL when no module holds the address. */
const struct module *module_map_find(const struct module_map *map, uint64_t address);
/* The last unloaded module that held it, for a sample that was taken before the unloading. */
const struct module *module_map_find_departed(const struct module_map *map, uint64_t address);

/* False when no function covers the address. Symbols are loaded on first use. */
bool module_symbol(struct module_map *map, const struct module *module, uint64_t address,
                   struct symbol *out);
/*
 * Builds the module's unwind table in a sealed memfd. Returns it, for the caller, or -errno. After
 * a few seconds of CPU time it gives up with -ETIMEDOUT, and leaves any warning to the caller.
 */
MUST_CHECK int module_unwind_table(struct module_map *map, const struct module *module);

struct module_files {
    int fd, debug_fd; /* the latter is -1 where there is no separate debug file */
};

/* Copies of the module's descriptors, which the caller owns. Returns 0 or -errno. */
MUST_CHECK int module_open_files(struct module_map *map, const struct module *module,
                                 struct module_files *out);
/* The next fault to tell the user, with its fix, such as a file that cannot be read; or NULL. */
const char *module_map_take_warning(struct module_map *map);
