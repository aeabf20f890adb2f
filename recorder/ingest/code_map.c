#include "recorder/ingest/code_map.h"

#include "common/array.h"
#include "common/text/utf8.h"
#include "jvm/layout/unsigned5.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

/* An agent ends a period long before this, so only a false one is cut short. */
#define MAX_PERIOD_BYTES (UINT64_C(256) << 20)

enum {
    MAX_STUBS = 1 << 17,
    MAX_STUB_NAME = 128
};

struct entry {
    uint64_t id;
    union {
        struct java_method method;
        struct java_site site;
    };
    UT_hash_handle hh;
    uint64_t data[];
};

struct period {
    struct entry *methods, *sites;
    uint64_t bytes;
};

struct stub {
    uint64_t start, size;
    char *name;
};

struct code_map {
    uint32_t excluded;
    struct period current, previous;
    ARRAY_OF(struct stub) stubs;
};

struct code_map *code_map_new(uint32_t java_version)
{
    struct code_map *map = calloc(1, sizeof *map);
    if (map)
        map->excluded = unsigned5_excluded(java_version);
    return map;
}

static void free_entries(struct entry *table)
{
    struct entry *entry = table;
    HASH_CLEAR(hh, table);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

void code_map_forget(struct code_map *map)
{
    free_entries(map->previous.methods);
    free_entries(map->previous.sites);
    map->previous = map->current;
    map->current = (struct period){ 0 };
}

void code_map_free(struct code_map *map)
{
    if (!map)
        return;
    code_map_forget(map);
    code_map_forget(map);
    for (size_t i = 0; i < map->stubs.count; i++)
        free(map->stubs.items[i].name);
    free(map->stubs.items);
    free(map);
}

static struct entry *find(struct entry *table, uint64_t id)
{
    struct entry *entry;
    HASH_FIND(hh, table, &id, sizeof id, entry);
    return entry;
}

static struct entry *add(struct code_map *map, struct entry **table, uint64_t id, size_t data_size)
{
    if (map->current.bytes > MAX_PERIOD_BYTES)
        code_map_forget(map);
    struct entry *entry = calloc(1, sizeof *entry + data_size);
    if (!entry)
        return NULL;
    entry->id = id;
    HASH_ADD(hh, *table, id, sizeof id, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    map->current.bytes += sizeof *entry + data_size;
    return entry;
}

/* Copies a name as UTF-8, and moves both pointers past it. */
static const char *copy_text(char **to, const char **from, size_t size)
{
    const char *start = *to;
    *to += utf8_from_java(*to, *from, size) + 1;
    *from += size;
    return start;
}

int code_map_add_method(struct code_map *map, const void *body, size_t size)
{
    const struct stream_method *record = body;
    if (size < sizeof *record || record->lines_size > STREAM_MAX_LINE_TABLE ||
        size - sizeof *record != (size_t)record->class_size + record->name_size +
                                     record->signature_size + record->lines_size)
        return -EINVAL;
    if (find(map->current.methods, record->id))
        return 0;
    struct entry *entry = add(map, &map->current.methods, record->id, size);
    if (!entry)
        return -ENOMEM;

    char *to = (char *)entry->data;
    const char *from = record->text;
    entry->method.class_name = copy_text(&to, &from, record->class_size);
    entry->method.name = copy_text(&to, &from, record->name_size);
    entry->method.signature = copy_text(&to, &from, record->signature_size);
    entry->method.lines = memcpy(to, from, record->lines_size);
    entry->method.lines_size = record->lines_size;
    entry->method.is_native = record->is_native;
    return 0;
}

int code_map_add_site(struct code_map *map, const void *body, size_t size)
{
    const struct stream_site *record = body;
    if (size <= sizeof *record || size % sizeof(uint64_t) != 0 ||
        size > sizeof *record + STREAM_MAX_INLINED * sizeof(uint64_t))
        return -EINVAL;
    struct entry *entry = find(map->current.sites, record->id);
    if (entry) {
        entry->site.coarse = record->coarse;
        return 0;
    }
    size -= sizeof *record;
    entry = add(map, &map->current.sites, record->id, size);
    if (!entry)
        return -ENOMEM;
    entry->site = (struct java_site){ .level = record->level,
                                      .coarse = record->coarse,
                                      .count = size / sizeof(uint64_t),
                                      .frames = memcpy(entry->data, record->frames, size) };
    return 0;
}

int code_map_add_stub(struct code_map *map, const void *body, size_t size)
{
    const struct stream_stub *record = body;
    if (size < sizeof *record || size - sizeof *record > MAX_STUB_NAME)
        return -EINVAL;
    if (map->stubs.count == MAX_STUBS)
        return 0;
    char *name = strndup(record->name, size - sizeof *record);
    if (!name || !ARRAY_PUSH(map->stubs, (struct stub){ record->start, record->size, name })) {
        free(name);
        return -ENOMEM;
    }
    /* Each adapter has its signature in its name, which would split one cost a thousand ways. */
    static const char ADAPTERS[] = "I2C/C2I adapters";
    if (strncmp(name, ADAPTERS, strlen(ADAPTERS)) == 0)
        name[strlen(ADAPTERS)] = '\0';
    return 0;
}

struct java_method *code_map_method(const struct code_map *map, uint64_t id)
{
    struct entry *entry = find(map->current.methods, id);
    entry = entry ? entry : find(map->previous.methods, id);
    return entry ? &entry->method : NULL;
}

const struct java_site *code_map_site(const struct code_map *map, uint64_t id)
{
    struct entry *entry = find(map->current.sites, id);
    entry = entry ? entry : find(map->previous.sites, id);
    return entry ? &entry->site : NULL;
}

/* A stub can lie inside a larger named blob, or where an older one was. */
const char *code_map_stub(const struct code_map *map, uint64_t address)
{
    const struct stub *best = NULL;
    for (size_t i = 0; i < map->stubs.count; i++) {
        const struct stub *stub = &map->stubs.items[i];
        if (address - stub->start >= stub->size)
            continue;
        bool encloses_best = best && stub->size > best->size && stub->start <= best->start;
        if (!encloses_best)
            best = stub;
    }
    return best ? best->name : NULL;
}

static bool read_signed(const struct code_map *map, const uint8_t **at, const uint8_t *end,
                        uint32_t *sum)
{
    uint32_t zigzag;
    if (!unsigned5_read(at, end, map->excluded, &zigzag))
        return false;
    *sum += zigzag >> 1 ^ -(zigzag & 1);
    return true;
}

/*
 * Each entry of the table moves the bytecode index and the line on: in one byte, or in two numbers
 * after 0xff. See CompressedLineNumberReadStream::read_pair in hotspot/share/oops/method.cpp.
 */
uint32_t code_map_line(const struct code_map *map, const struct java_method *method, uint32_t bci)
{
    const uint8_t *at = method->lines;
    const uint8_t *end = at + method->lines_size;
    uint32_t entry_bci = 0;
    uint32_t line = 0;
    uint32_t best_bci = 0;
    uint32_t best_line = 0;
    while (bci != STREAM_NO_BCI && at < end && *at != 0) {
        uint8_t step = *at++;
        if (step != 0xff) {
            entry_bci += step >> 3;
            line += step & 7;
        } else if (!read_signed(map, &at, end, &entry_bci) || !read_signed(map, &at, end, &line)) {
            break;
        }
        if (entry_bci <= bci && entry_bci >= best_bci) {
            best_bci = entry_bci;
            best_line = line;
        }
    }
    /* A table that was cut off may have had a nearer entry. */
    return at < end && best_line <= UINT16_MAX ? best_line : 0;
}
