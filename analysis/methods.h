/* CPU against wall time, for each Java method, with idle threads set apart. */
#pragma once

#include "analysis/evidence.h"

/* With what it calls. wall = cpu + waiting, but for the error of two separate sets of samples. */
struct method_time {
    frame_id frame; /* any one of the method's frames */
    uint64_t cpu_ns, wall_ns, waiting_ns;
    /* While it was the method to blame for the stack (see stack_site). */
    uint64_t own_cpu_ns, own_wall_ns, own_waiting_ns;
    enum cause waits_for; /* the largest cause of its waiting; CAUSE_CPU when it has none */
};

/* A zeroed one is empty. */
struct method_table {
    bool known;       /* false, and empty, unless there is cpu and either wall or offcpu */
    enum basis basis; /* BASIS_OFFCPU: there is no wall track, and wall is cpu + offcpu */
    ARRAY_OF(struct method_time) rows; /* by wall time, most first; idle waits are left out */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool method_table_build(struct method_table *table, const struct evidence *e);
void method_table_release(struct method_table *table);
