/*
 * Open-addressed tables of 32-bit ids, for the interning that every sample passes through. They
 * hold no pointers and make no allocation per entry. A zeroed table is empty; id 0 is never stored.
 */
#pragma once

#include "common/base.h"

#include <stdlib.h>

struct id_slot {
    uint32_t hash, id;
};

/* The caller keeps the keys, and compares them. Release it with free(table.slots). */
struct id_table {
    struct id_slot *slots;
    size_t capacity, count;
};

MUST_CHECK bool id_table_grow(struct id_table *table);
uint32_t id_hash_bytes(const char *bytes, size_t length);

/* Seeded by where the program was loaded, so that no file is slow on every run. */
static inline uint32_t id_hash(uint64_t key)
{
    return (uint32_t)(hash_mix(hash_mix((uintptr_t)id_table_grow, key), 0) >> 16);
}

/* Makes room for one more id. Call it before each search. False when memory is short. */
MUST_CHECK static inline bool id_table_reserve(struct id_table *table)
{
    return table->count * 4 < table->capacity * 3 || id_table_grow(table);
}

/* A search visits slots from the first, until it meets its key or an empty slot. */
static inline struct id_slot *id_table_first(const struct id_table *table, uint32_t hash)
{
    return &table->slots[hash & (table->capacity - 1)];
}

static inline struct id_slot *id_table_next(const struct id_table *table,
                                            const struct id_slot *slot)
{
    return &table->slots[(size_t)(slot - table->slots + 1) & (table->capacity - 1)];
}

/* Fills the empty slot that a search ended on. Returns `id`. */
static inline uint32_t id_table_put(struct id_table *table, struct id_slot *slot, uint32_t hash,
                                    size_t id)
{
    *slot = (struct id_slot){ hash, (uint32_t)id };
    table->count++;
    return slot->id;
}

/* Numbers 64-bit keys 1, 2, 3... as they come. A zeroed one is empty. */
struct key_set {
    struct id_table table;
    uint64_t *keys; /* by number */
    size_t capacity;
    uint64_t all_bits; /* of all the keys */
};

/* The key's number, which is `set->table.count` if it is new; 0 when memory is short. */
uint32_t key_set_add(struct key_set *set, uint64_t key);
/* 0 when absent. */
uint32_t key_set_find(const struct key_set *set, uint64_t key);
/* Starts to load what a search for the key will read. */
void key_set_prefetch(const struct key_set *set, uint64_t key);
/* Leaves it empty. */
void key_set_release(struct key_set *set);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
