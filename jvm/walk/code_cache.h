/* Reading HotSpot's code cache without its locks. Any address may be asked about. */
#pragma once

#include "jvm/layout/hotspot.h"

enum blob_kind {
    BLOB_NONE,
    BLOB_NMETHOD,
    BLOB_NATIVE_WRAPPER, /* also the intrinsics that link method handles */
    BLOB_ADAPTER,        /* between interpreted and compiled calls */
    BLOB_DEOPTIMIZATION,
    BLOB_UPCALL, /* from foreign code into Java */
    BLOB_STUB,
};

struct blob {
    uintptr_t address;
    enum blob_kind kind;
};

/* One method of those inlined at a pc. */
struct scope {
    uintptr_t method;
    int32_t bci;
};

/* An entry of an nmethod's debug information, which ends a range of its instructions. */
struct pc_desc {
    uintptr_t pc; /* 0 when there is none */
    uint32_t scope_offset;
};

static inline bool blob_is_method(struct blob blob)
{
    return blob.kind == BLOB_NMETHOD || blob.kind == BLOB_NATIVE_WRAPPER;
}

static inline bool in_interpreter(const struct hotspot *vm, uintptr_t pc)
{
    return pc >= vm->interpreter_low && pc < vm->interpreter_high;
}

static inline const struct code_heap *code_heap_of(const struct hotspot *vm, uintptr_t pc)
{
    for (uint32_t i = 0; i < vm->heap_count; i++) {
        if (pc >= vm->heaps[i].low && pc < vm->heaps[i].high)
            return &vm->heaps[i];
    }
    return NULL;
}

SIGNAL_SAFE struct blob code_cache_find(const struct hotspot *vm, const struct memory *mem,
                                        uintptr_t pc);
/* Where a call enters once the receiver's class has been checked. */
SIGNAL_SAFE uintptr_t nmethod_verified_entry(const struct hotspot *vm, const struct memory *mem,
                                             uintptr_t nmethod);
/* The first entry at or above `pc`. */
SIGNAL_SAFE struct pc_desc nmethod_find_pc(const struct hotspot *vm, const struct memory *mem,
                                           uintptr_t nmethod, uintptr_t pc);
/* The methods active at an entry, innermost first. Returns how many, or 0 if they cannot be read.
 */
SIGNAL_SAFE size_t nmethod_scopes(const struct hotspot *vm, const struct memory *mem,
                                  uintptr_t nmethod, struct pc_desc desc, struct scope *out,
                                  size_t capacity);
