#include "jvm/layout/hsperfdata.h"

#include <string.h>

/* PerfDataPrologue and PerfDataEntry in hotspot/share/runtime/perfMemory.hpp. */
struct prologue {
    uint8_t magic[4], order_and_version[4];
    uint32_t used, overflow;
    int64_t modified;
    uint32_t first_entry, entry_count;
};

struct entry {
    uint32_t size, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
};

static const char MAGIC[] = "\xca\xfe\xc0\xc0";

/* Returns the counter's value, and in *size the bytes that its entry has for it; or NULL. */
static const char *find(const struct hsperfdata *counters, const char *name, char type,
                        size_t *size)
{
    struct prologue prologue;
    if (!counters->bytes || counters->size < sizeof prologue)
        return NULL;
    memcpy(&prologue, counters->bytes, sizeof prologue);
    if (memcmp(prologue.magic, MAGIC, sizeof prologue.magic) != 0)
        return NULL;
    size_t name_size = strlen(name) + 1;
    struct entry entry;
    for (size_t at = prologue.first_entry; at + sizeof entry <= counters->size; at += entry.size) {
        const char *start = counters->bytes + at;
        memcpy(&entry, start, sizeof entry);
        if (entry.size < sizeof entry || entry.size > counters->size - at)
            break;
        if (entry.type == (uint8_t)type && entry.data_offset <= entry.size &&
            entry.name_offset + name_size <= entry.size &&
            memcmp(start + entry.name_offset, name, name_size) == 0) {
            *size = entry.size - entry.data_offset;
            if (entry.vector_length > 0)
                *size = min_u64(*size, entry.vector_length);
            return start + entry.data_offset;
        }
    }
    return NULL;
}

struct hsperfdata hsperfdata_in_memory(const void *prologue)
{
    return (struct hsperfdata){ prologue,
                                prologue ? ((const struct prologue *)prologue)->used : 0 };
}

const volatile int64_t *hsperfdata_number(const struct hsperfdata *counters, const char *name)
{
    size_t size = 0;
    const void *value = find(counters, name, 'J', &size);
    return size >= sizeof(int64_t) && (uintptr_t)value % sizeof(int64_t) == 0 ? value : NULL;
}

struct perf_text hsperfdata_text(const struct hsperfdata *counters, const char *name)
{
    struct perf_text text = { 0 };
    text.text = find(counters, name, 'B', &text.size);
    return text;
}

size_t perf_text_copy(struct perf_text from, char *out, size_t size)
{
    size_t length = 0;
    for (; length + 1 < size && length < from.size && from.text[length]; length++)
        out[length] = from.text[length];
    out[length] = '\0';
    return length;
}
