/* Finding the files behind a module. Opening returns a descriptor for the caller, or -errno. */
#pragma once

#include "native/process/process.h"

#include <gelf.h>

/* The very file that is mapped; a copy of it from memory where it is deleted or out of reach. */
MUST_CHECK int module_file_open(const struct process *process, const struct mapping *mapping);
/* True when that range is no longer mapped, or holds a file of another name. */
bool module_file_has_left(const struct process *process, const struct mapping *mapping);
/* The separate debug file that belongs to `elf`, which the process has at `path`. */
MUST_CHECK int debug_file_open(const struct process *process, const char *path, Elf *elf);
