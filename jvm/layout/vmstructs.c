#include "jvm/layout/vmstructs.h"

#include <dlfcn.h>
#include <string.h>

static bool exported(void *libjvm, const char *name, void *out)
{
    const uint64_t *value = dlsym(libjvm, name);
    if (value)
        memcpy(out, value, sizeof *value);
    return value != NULL;
}

bool vmstructs_open(void *libjvm, struct vmstructs *out)
{
    const struct {
        const char *name;
        void *value;
    } wanted[] = {
        { "gHotSpotVMStructs", &out->fields.entries },
        { "gHotSpotVMStructEntryArrayStride", &out->fields.stride },
        { "gHotSpotVMStructEntryTypeNameOffset", &out->fields.name_at },
        { "gHotSpotVMStructEntryOffsetOffset", &out->fields.value_at },
        { "gHotSpotVMStructEntryFieldNameOffset", &out->member_at },
        { "gHotSpotVMStructEntryTypeStringOffset", &out->type_string_at },
        { "gHotSpotVMStructEntryIsStaticOffset", &out->is_static_at },
        { "gHotSpotVMStructEntryAddressOffset", &out->address_at },
        { "gHotSpotVMTypes", &out->types.entries },
        { "gHotSpotVMTypeEntryArrayStride", &out->types.stride },
        { "gHotSpotVMTypeEntryTypeNameOffset", &out->types.name_at },
        { "gHotSpotVMTypeEntrySizeOffset", &out->types.value_at },
        { "gHotSpotVMIntConstants", &out->constants.entries },
        { "gHotSpotVMIntConstantEntryArrayStride", &out->constants.stride },
        { "gHotSpotVMIntConstantEntryNameOffset", &out->constants.name_at },
        { "gHotSpotVMIntConstantEntryValueOffset", &out->constants.value_at },
    };
    for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
        if (!exported(libjvm, wanted[i].name, wanted[i].value)) {
            *out = (struct vmstructs){ 0 };
            return false;
        }
    }
    return true;
}

static const char *text_at(const char *entry, uint64_t offset)
{
    return *(const char *const *)(entry + offset);
}

static const char *find_entry(const struct vm_table *table, const char *name)
{
    for (const char *e = table->entries; e && text_at(e, table->name_at); e += table->stride) {
        if (strcmp(text_at(e, table->name_at), name) == 0)
            return e;
    }
    return NULL;
}

static bool is_member(const struct vmstructs *vs, const char *entry, const char *name, size_t size)
{
    const char *type = text_at(entry, vs->fields.name_at);
    const char *member = text_at(entry, vs->member_at);
    size_t type_size = strlen(type);
    return type_size + 2 + strlen(member) == size && strncmp(name, type, type_size) == 0 &&
           strncmp(name + type_size + 2, member, size - type_size - 2) == 0;
}

static const char *find_member(const struct vmstructs *vs, const char *names, bool is_static)
{
    const struct vm_table *table = &vs->fields;
    while (*names) {
        size_t size = strcspn(names, "|");
        for (const char *e = table->entries; e && text_at(e, table->name_at); e += table->stride) {
            if (is_member(vs, e, names, size) &&
                (*(const int32_t *)(e + vs->is_static_at) != 0) == is_static)
                return e;
        }
        names += size + (names[size] == '|');
    }
    return NULL;
}

uint32_t vmstructs_size(const struct vmstructs *vs, const char *type)
{
    const char *entry = find_entry(&vs->types, type);
    return entry ? (uint32_t) * (const uint64_t *)(entry + vs->types.value_at) : 0;
}

/* Some members have a type that the table of types leaves out. */
static uint32_t width_of(const struct vmstructs *vs, const char *type)
{
    static const struct {
        const char *type;
        uint32_t width;
    } undescribed[] = { { "int16_t", 2 }, { "uint16_t", 2 }, { "u1", 1 }, { "CompLevel", 1 } };

    if (!type || strchr(type, '*'))
        return sizeof(void *);
    uint32_t size = vmstructs_size(vs, type);
    for (size_t i = 0; size == 0 && i < ARRAY_SIZE(undescribed); i++) {
        if (strcmp(type, undescribed[i].type) == 0)
            size = undescribed[i].width;
    }
    return size ? size : sizeof(void *);
}

struct field vmstructs_field(const struct vmstructs *vs, const char *names)
{
    const char *entry = find_member(vs, names, false);
    if (!entry)
        return (struct field){ 0 };
    return (struct field){ (uint32_t) * (const uint64_t *)(entry + vs->fields.value_at),
                           width_of(vs, text_at(entry, vs->type_string_at)) };
}

uintptr_t vmstructs_static(const struct vmstructs *vs, const char *names)
{
    const char *entry = find_member(vs, names, true);
    return entry ? *(const uintptr_t *)(entry + vs->address_at) : 0;
}

bool vmstructs_constant(const struct vmstructs *vs, const char *name, int32_t *out)
{
    const char *entry = find_entry(&vs->constants, name);
    if (entry)
        *out = *(const int32_t *)(entry + vs->constants.value_at);
    return entry != NULL;
}

/* The JVMFlag of that name, or NULL. */
static const char *find_flag(const struct vmstructs *vs, const char *name)
{
    uintptr_t flags = vmstructs_static(vs, "JVMFlag::flags|Flag::flags");
    uintptr_t count = vmstructs_static(vs, "JVMFlag::numFlags|Flag::numFlags");
    struct field name_at = vmstructs_field(vs, "JVMFlag::_name|Flag::_name");
    uint32_t stride = vmstructs_size(vs, "JVMFlag") + vmstructs_size(vs, "Flag");
    if (!flags || !count || !name_at.width || !stride)
        return NULL;

    const char *flag = *(const char **)flags;
    for (size_t i = 0; i < *(const size_t *)count; i++, flag += stride) {
        const char *flag_name = text_at(flag, name_at.offset);
        if (flag_name && strcmp(flag_name, name) == 0)
            return flag;
    }
    return NULL;
}

static const void *flag_value(const struct vmstructs *vs, const char *flag)
{
    struct field value_at = vmstructs_field(vs, "JVMFlag::_addr|Flag::_addr");
    return flag && value_at.width ? text_at(flag, value_at.offset) : NULL;
}

const void *vmstructs_flag_address(const struct vmstructs *vs, const char *name)
{
    return flag_value(vs, find_flag(vs, name));
}

enum vm_flag vmstructs_flag(const struct vmstructs *vs, const char *name)
{
    enum {
        ORIGIN_MASK = 15 /* VALUE_ORIGIN_MASK in share/runtime/flags/jvmFlag.hpp */
    };
    const char *flag = find_flag(vs, name);
    const bool *value = flag_value(vs, flag);
    struct field origin_at = vmstructs_field(vs, "JVMFlag::_flags|Flag::_flags");
    if (!value || !origin_at.width)
        return VM_FLAG_MISSING;
    if (*value)
        return VM_FLAG_ON;
    uint32_t origin = *(const uint32_t *)(flag + origin_at.offset) & ORIGIN_MASK;
    return origin == 0 ? VM_FLAG_OFF_BY_DEFAULT : VM_FLAG_OFF;
}
