#include "profile/id_table.h"

#include "common/array.h"

#include <string.h>

bool id_table_grow(struct id_table *table)
{
    if (table->capacity > UINT32_MAX / 2)
        return false;
    struct id_table grown = { .capacity = max_u64(64, table->capacity * 2), .count = table->count };
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->slots[i].id)
            continue;
        struct id_slot *slot = id_table_first(&grown, table->slots[i].hash);
        while (slot->id)
            slot = id_table_next(&grown, slot);
        *slot = table->slots[i];
    }
    free(table->slots);
    *table = grown;
    return true;
}

uint32_t id_hash_bytes(const char *bytes, size_t length)
{
    uint64_t hash = id_hash(length);
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | (uint8_t)*bytes++;
    return id_hash(hash ^ word);
}

/* No two keys of 32 bits have the same hash. */
static uint32_t key_hash(uint64_t key)
{
    uint32_t hash = ((uint32_t)key ^ id_hash(key >> 32)) * UINT32_C(0x9e3779b1);
    hash = (hash ^ hash >> 15) * UINT32_C(0x85ebca6b);
    return hash ^ hash >> 16;
}

/* Among such keys, the hash alone decides, which saves a cache miss on most of a file's events. */
static inline struct id_slot *key_slot(const struct key_set *set, uint64_t key, uint32_t hash)
{
    bool narrow = !((set->all_bits | key) >> 32);
    struct id_slot *slot = id_table_first(&set->table, hash);
    while (slot->id && (slot->hash != hash || (!narrow && set->keys[slot->id] != key)))
        slot = id_table_next(&set->table, slot);
    return slot;
}

uint32_t key_set_add(struct key_set *set, uint64_t key)
{
    if (!id_table_reserve(&set->table))
        return 0;
    uint32_t hash = key_hash(key);
    struct id_slot *slot = key_slot(set, key, hash);
    if (slot->id)
        return slot->id;
    size_t number = set->table.count + 1;
    if (number >= set->capacity &&
        !array_grow((void *)&set->keys, &set->capacity, number + 1, sizeof *set->keys))
        return 0;
    set->keys[number] = key;
    set->all_bits |= key;
    return id_table_put(&set->table, slot, hash, number);
}

uint32_t key_set_find(const struct key_set *set, uint64_t key)
{
    return set->table.count ? key_slot(set, key, key_hash(key))->id : 0;
}

void key_set_prefetch(const struct key_set *set, uint64_t key)
{
    if (set->table.count)
        __builtin_prefetch(id_table_first(&set->table, key_hash(key)));
}

void key_set_release(struct key_set *set)
{
    free(set->table.slots);
    free(set->keys);
    *set = (struct key_set){ 0 };
}
