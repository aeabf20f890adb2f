/* How full a JVM's heap and Metaspace are, by the counters that it publishes. */
#pragma once

#include "native/process/process.h"

struct pool_usage {
    uint64_t maximum; /* 0 when there is none, or it is not known */
    uint64_t used, free;
};

enum heap_state {
    HEAP_HAS_ROOM,   /* or nothing is known, as with ZGC and Shenandoah, or -XX:-UsePerfData */
    HEAP_COLLECTING, /* full, and a collection is under way */
    HEAP_FULL,       /* although the latest collection was of the whole heap */
};

enum heap_state heap_read(const struct process *jvm, struct pool_usage *out);
/*
 * Against -XX:MaxMetaspaceSize, as of the latest collection. `free` is what is not yet committed;
 * the JVM may have more, in the gaps between its classes.
 */
struct pool_usage metaspace_read(const struct process *jvm);
