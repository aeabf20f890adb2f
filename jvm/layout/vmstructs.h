/* The tables in which HotSpot describes its own structures to debuggers:
 * share/runtime/vmStructs.hpp. */
#pragma once

#include "common/base.h"

/* A member of a HotSpot structure. `width` is 0 when this JVM does not have it. */
struct field {
    uint32_t offset, width;
};

struct vm_table {
    const char *entries;
    uint64_t stride;
    uint64_t name_at, value_at;
};

struct vmstructs {
    struct vm_table fields, types, constants;
    uint64_t member_at, type_string_at, is_static_at, address_at;
};

/* False when `libjvm`, a dlopen handle, does not export the tables. */
bool vmstructs_open(void *libjvm, struct vmstructs *out);
/* `names` is "Class::_member", or several joined by '|' for what has moved between versions. */
struct field vmstructs_field(const struct vmstructs *vs, const char *names);
/* The address of a static member, or 0. */
uintptr_t vmstructs_static(const struct vmstructs *vs, const char *names);
/* 0 when the type is not described. */
uint32_t vmstructs_size(const struct vmstructs *vs, const char *type);
bool vmstructs_constant(const struct vmstructs *vs, const char *name, int32_t *out);

enum vm_flag {
    VM_FLAG_MISSING,
    VM_FLAG_ON,
    VM_FLAG_OFF,
    VM_FLAG_OFF_BY_DEFAULT
};

/* A boolean -XX flag. */
enum vm_flag vmstructs_flag(const struct vmstructs *vs, const char *name);
/* Where a -XX flag of any type keeps its value, or NULL. */
const void *vmstructs_flag_address(const struct vmstructs *vs, const char *name);
