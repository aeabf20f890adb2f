#include "profile/thread_index.h"

static bool has_serial(const struct thread *thread, struct thread_source source)
{
    return thread->serial && source.recording_id;
}

static uint64_t source_key(const struct thread *thread, struct thread_source source)
{
    return has_serial(thread, source) ? source.recording_id : source.number;
}

static uint64_t serial_key(const struct thread *thread, struct thread_source source)
{
    return hash_mix(hash_mix(hash_mix(1, source.recording_id), thread->serial), thread->jvm);
}

static uint64_t name_key(const struct thread *thread)
{
    uint64_t key = hash_mix(0, key_pair(thread->tid, thread->name));
    return hash_mix(hash_mix(key, thread->java_id), thread->jvm);
}

static const struct indexed_thread *find(const struct thread_index *index, uint64_t key)
{
    uint32_t number = key_set_find(&index->keys, key);
    return number ? &index->by_key.items[number - 1] : NULL;
}

thread_id thread_index_find(const struct thread_index *index, const struct thread *thread,
                            struct thread_source source)
{
    const struct indexed_thread *known =
        has_serial(thread, source) ? find(index, serial_key(thread, source)) : NULL;
    if (known)
        return known->id;
    known = find(index, name_key(thread));
    return known && known->source != source_key(thread, source) ? known->id : 0;
}

static bool put(struct thread_index *index, uint64_t key, struct indexed_thread value)
{
    if (!ARRAY_RESERVE(index->by_key, index->by_key.count + 1))
        return false;
    uint32_t number = key_set_add(&index->keys, key);
    if (number) {
        index->by_key.items[number - 1] = value;
        index->by_key.count = max_u64(index->by_key.count, number);
    }
    return number != 0;
}

bool thread_index_add(struct thread_index *index, const struct thread *thread,
                      struct thread_source source, thread_id id)
{
    struct indexed_thread value = { id, source_key(thread, source) };
    const struct indexed_thread *named = find(index, name_key(thread));
    return ((named && named->id == id) || put(index, name_key(thread), value)) &&
           (!has_serial(thread, source) || put(index, serial_key(thread, source), value));
}

void thread_index_release(struct thread_index *index)
{
    key_set_release(&index->keys);
    free(index->by_key.items);
    *index = (struct thread_index){ 0 };
}
