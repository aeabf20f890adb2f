#include "agent/probes/alloc/live.h"

#include "agent/probes/events.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct table {
    jweak objects[LIVE_SLOTS];
    uint32_t free_slots[LIVE_SLOTS];
    uint32_t free_count;
    uint32_t shift; /* one sample in 2^shift is followed */
    struct probe_census census;
};

/* Held while sending too, so that the recorder learns of slots in the order of their use. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table *table;

static void release_slot(JNIEnv *jni, uint32_t slot)
{
    (*jni)->DeleteWeakGlobalRef(jni, table->objects[slot]);
    table->objects[slot] = NULL;
    table->free_slots[table->free_count++] = slot;
}

static void release_freed(JNIEnv *jni)
{
    for (uint32_t slot = 0; slot < LIVE_SLOTS; slot++) {
        if (table->objects[slot] && (*jni)->IsSameObject(jni, table->objects[slot], NULL))
            release_slot(jni, slot);
    }
}

/* Where too few objects have died, a random half goes, and the rest count double. */
static void make_room(JNIEnv *jni, uint64_t now)
{
    release_freed(jni);
    if (table->free_count >= LIVE_SLOTS / 4 || table->shift == MAX_KEEP_SHIFT)
        return;
    table->shift++;
    for (uint32_t slot = 0; slot < LIVE_SLOTS; slot++) {
        if (table->objects[slot] && one_in_shift(random_from(now, slot), 1))
            release_slot(jni, slot);
    }
}

bool live_open(void)
{
    struct table *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return false;
    for (uint32_t slot = LIVE_SLOTS; slot-- > 0;)
        fresh->free_slots[fresh->free_count++] = slot;
    pthread_mutex_lock(&lock);
    table = fresh;
    pthread_mutex_unlock(&lock);
    return true;
}

void live_close(JNIEnv *jni)
{
    pthread_mutex_lock(&lock);
    struct table *closed = table;
    table = NULL;
    pthread_mutex_unlock(&lock);
    for (uint32_t slot = 0; jni && closed && slot < LIVE_SLOTS; slot++) {
        if (closed->objects[slot])
            (*jni)->DeleteWeakGlobalRef(jni, closed->objects[slot]);
    }
    free(closed);
}

/* Returns the object's slot, or LIVE_SLOTS when it is not followed. */
static uint32_t follow(JNIEnv *jni, jobject object, uint64_t now)
{
    if (table->free_count == 0)
        make_room(jni, now);
    if (table->free_count == 0 || !one_in_shift(random_from(now, LIVE_SLOTS), table->shift))
        return LIVE_SLOTS;
    jweak reference = (*jni)->NewWeakGlobalRef(jni, object);
    if (!reference) {
        probe_threw(jni);
        return LIVE_SLOTS;
    }
    uint32_t slot = table->free_slots[--table->free_count];
    table->objects[slot] = reference;
    return slot;
}

bool live_send_sample(JNIEnv *jni, struct probe_alloc *sample, jobject object, jclass class)
{
    pthread_mutex_lock(&lock);
    sample->slot = table ? follow(jni, object, sample->time) : LIVE_SLOTS;
    bool sent = probe_send_with_class(jni, PROBE_ALLOC, sample, sizeof *sample, class);
    if (!sent && sample->slot < LIVE_SLOTS)
        release_slot(jni, sample->slot);
    pthread_mutex_unlock(&lock);
    return sent;
}

void live_send_census(JNIEnv *jni)
{
    pthread_mutex_lock(&lock);
    if (table) {
        release_freed(jni);
        table->census = (struct probe_census){ .shift = table->shift };
        for (uint32_t slot = 0; slot < LIVE_SLOTS; slot++)
            table->census.reachable[slot / 64] |= (uint64_t) !!table->objects[slot] << slot % 64;
        if (!agent_send(PROBE_CENSUS, &table->census, sizeof table->census))
            agent_warn("--live has no result, because the recorder fell behind; raise -i");
    }
    pthread_mutex_unlock(&lock);
}
