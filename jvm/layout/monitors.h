/*
 * Who holds a Java monitor, and of what class its object is, read from HotSpot's own structures.
 * JVMTI tells which monitor a thread waits for only to an agent that was loaded at start-up, and
 * takes a safepoint to name its holder. These functions use only guarded reads. Their answers are
 * right for threads that do not run meanwhile.
 */
#pragma once

#include "jvm/layout/hotspot.h"

enum {
    LOCK_STACK_CAPACITY = 8 /* LockStack::CAPACITY in share/runtime/lockStack.hpp */
};

struct monitor_layout {
    const struct hotspot *vm;
    struct field waiting_monitor, owner_id, lock_stack, lock_stack_top, lock_stack_base;
    struct field owner, stack_locker, object;
    struct field klass, narrow_klass;
    uintptr_t klass_base;
    uint32_t klass_shift;
    bool compressed_klass, compact_headers, monitor_table;
};

/* All by which a monitor can name a thread as its holder. */
struct monitor_holder {
    uintptr_t thread, stack_low, stack_high;
    uint64_t id;
    uintptr_t locked[LOCK_STACK_CAPACITY], marks[LOCK_STACK_CAPACITY]; /* objects, and headers */
    uint32_t locked_count;
};

struct monitor {
    uintptr_t address, owner, stack_locker, object;
};

/* False when this JVM does not describe its monitors. */
bool monitor_layout_find(const struct vmstructs *vs, const struct hotspot *vm,
                         struct monitor_layout *out);
struct monitor monitor_read(const struct monitor_layout *layout, const struct memory *mem,
                            uintptr_t address);
/* `thread` is a JavaThread. */
struct monitor_holder monitor_holder_read(const struct monitor_layout *layout,
                                          const struct memory *mem, uintptr_t thread);
bool monitor_is_held_by(const struct monitor *monitor, const struct monitor_holder *holder);
/* "com/shop/Account", or "" while the collector moves the object. */
void monitor_class_name(const struct monitor_layout *layout, const struct memory *mem,
                        const struct monitor *monitor, char *out, size_t size);
