#include "converters/jfr/pool_writer.h"

#include "profile/id_table.h"

#include <ctype.h>
#include <stdio.h>

/* In the order in which they are written. An entry may use the pools after its own. */
enum pool {
    POOL_THREADS,
    POOL_TRACK_NAMES,
    POOL_STACKS,
    POOL_METHODS,
    POOL_CLASSES,
    POOL_PACKAGES,
    POOL_SYMBOLS,
    POOL_COUNT
};

struct pool_writer {
    const struct profile *p;
    const uint64_t *thread_keys;
    struct key_series keys;
    /* Ids in `p`; for track names, packages and symbols, ids in `texts`. */
    struct key_set used[POOL_COUNT];
    struct profile *texts;
    size_t frames;
    bool failed;
};

struct pool_writer *pool_writer_new(const struct profile *p, struct key_series keys,
                                    const uint64_t *thread_keys)
{
    struct pool_writer *pools = malloc(sizeof *pools);
    struct profile *texts = pools ? profile_new() : NULL;
    if (!texts) {
        free(pools);
        return NULL;
    }
    *pools = (struct pool_writer){ p, thread_keys, keys, .texts = texts };
    return pools;
}

void pool_writer_free(struct pool_writer *pools)
{
    if (!pools)
        return;
    for (size_t i = 0; i < POOL_COUNT; i++)
        key_set_release(&pools->used[i]);
    profile_free(pools->texts);
    free(pools);
}

/*
 * Where a key was also in the chunk before, the JDK reuses that chunk's value and skips the new one
 * (fillConstantPools in jdk/jfr/internal/consumer/ChunkParser.java). So the second chunk takes
 * odd keys above the first's, and from there on chunks take even and odd keys in turn.
 */
struct key_series pool_writer_next_keys(const struct pool_writer *pools)
{
    if (pools->keys.step == 2)
        return (struct key_series){ 1 - pools->keys.offset % 2, 2 };
    uint64_t highest = 0;
    for (size_t i = 0; i < POOL_COUNT; i++)
        highest = max_u64(highest, pools->used[i].table.count);
    return (struct key_series){ highest + highest % 2, 2 };
}

static uint64_t key_of_number(const struct pool_writer *pools, uint64_t number)
{
    return 1 + pools->keys.offset + (number - 1) * pools->keys.step;
}

static uint64_t use(struct pool_writer *pools, enum pool pool, uint32_t id)
{
    uint32_t number = key_set_add(&pools->used[pool], id);
    pools->failed |= !number;
    return key_of_number(pools, number);
}

uint64_t use_thread(struct pool_writer *pools, thread_id thread)
{
    if (!thread)
        return 0;
    use(pools, POOL_THREADS, thread);
    return pools->thread_keys[thread];
}

uint64_t use_class(struct pool_writer *pools, string_id name)
{
    return use(pools, POOL_CLASSES, name);
}

uint64_t use_symbol(struct pool_writer *pools, const char *text)
{
    return use(pools, POOL_SYMBOLS, profile_string(pools->texts, text));
}

uint64_t use_track_name(struct pool_writer *pools, const char *name)
{
    return use(pools, POOL_TRACK_NAMES, profile_string(pools->texts, name));
}

static size_t depth_of(const struct profile *p, stack_id stack, frame_id *root)
{
    size_t depth = 0;
    for (; stack; stack = stack_parent(p, stack), depth++)
        *root = stack_frame_id(p, stack);
    return depth;
}

uint64_t use_any_stack(struct pool_writer *pools, stack_id stack)
{
    size_t known = pools->used[POOL_STACKS].table.count;
    uint64_t key = use(pools, POOL_STACKS, stack);
    if (pools->used[POOL_STACKS].table.count > known)
        pools->frames += depth_of(pools->p, stack, &(frame_id){ 0 });
    return key;
}

uint64_t use_stack(struct pool_writer *pools, stack_id stack)
{
    return stack ? use_any_stack(pools, stack) : 0;
}

size_t pool_writer_frames(const struct pool_writer *pools)
{
    return pools->frames;
}

static void put_thread(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    const struct thread *thread = thread_at(pools->p, id);
    const char *name = profile_text(pools->p, thread->name);
    put_string(b, name);
    put_varint(b, thread->tid);
    put_string(b, thread->is_java ? name : NULL);
    put_varint(b, thread->java_id);
}

static void put_stack(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    const struct profile *p = pools->p;
    frame_id root = 0;
    size_t depth = depth_of(p, id, &root);
    const struct frame *outermost = frame_at(p, root);
    bool truncated = outermost->type == FRAME_MARK &&
                     strcmp(profile_text(p, outermost->name), "[truncated]") == 0;
    PUT_VALUES(b, truncated, depth);
    for (stack_id stack = id; stack; stack = stack_parent(p, stack)) {
        const struct frame *frame = stack_leaf(p, stack);
        PUT_VALUES(b, use(pools, POOL_METHODS, stack_frame_id(p, stack)), frame->line, 0,
                   STORED_FRAME_TYPES[frame->type].key);
    }
}

static void put_method(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    const struct profile *p = pools->p;
    const struct frame *frame = frame_at(p, id);
    put_varint(b, use_class(pools, frame->owner));
    put_varint(b, use_symbol(pools, profile_text(p, frame->name)));
    const char *descriptor = frame->signature ? profile_text(p, frame->signature) : NO_DESCRIPTOR;
    PUT_VALUES(b, use_symbol(pools, descriptor), STORED_FRAME_TYPES[frame->type].modifiers, false);
}

static uint64_t use_escaped_symbol(struct pool_writer *pools, const char *name)
{
    char *escaped;
    if (asprintf(&escaped, "_%s", name) < 0) {
        pools->failed = true;
        return 0;
    }
    uint64_t key = use_symbol(pools, escaped);
    free(escaped);
    return key;
}

static void put_class(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    const char *name = profile_text(pools->p, id);
    if (*name == '[') {
        PUT_VALUES(b, 0, use_escaped_symbol(pools, name), 0, CLASS_NAME_ESCAPED);
        return;
    }
    /* A hidden class's name ends in a slash and an address, which makes no package. */
    size_t length = 0;
    for (size_t i = 0; name[i]; i++)
        if (name[i] == '/' && !isdigit((unsigned char)name[i + 1]))
            length = i;
    uint64_t package =
        length ? use(pools, POOL_PACKAGES, profile_string_n(pools->texts, name, length)) : 0;
    PUT_VALUES(b, 0, use_symbol(pools, name), package, 0);
}

static void put_package(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    put_varint(b, use(pools, POOL_SYMBOLS, id));
}

/* Always as UTF-8, even when empty: jfrconv takes a symbol in no other encoding. */
static void put_text(struct buffer *b, struct pool_writer *pools, uint32_t id)
{
    const char *text = profile_text(pools->texts, id);
    PUT_VALUES(b, STRING_UTF8, strlen(text));
    put_bytes(b, text, strlen(text));
}

static void put_named(struct buffer *b, uint64_t key, const char *name)
{
    put_varint(b, key);
    put_string(b, name);
}

enum {
    ENUM_POOLS = 3
};

/* These are the same in every chunk. */
static void put_enums(struct buffer *b)
{
    PUT_VALUES(b, T_FRAME_TYPE, FRAME_TYPE_KEYS);
    for (size_t i = 0; i < FRAME_TYPE_KEYS; i++)
        put_named(b, i, FRAME_TYPE_NAMES[i]);
    PUT_VALUES(b, T_THREAD_STATE, 3);
    put_named(b, STATE_DEFAULT, "STATE_DEFAULT");
    put_named(b, STATE_RUNNABLE, "STATE_RUNNABLE");
    put_named(b, STATE_SLEEPING, "STATE_SLEEPING");
    PUT_VALUES(b, T_ACTIVITY, ACTIVITY_COUNT);
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        put_named(b, activity_key(i), activity_name(i));
}

void put_pools(struct buffer *b, struct pool_writer *pools)
{
    static const struct {
        enum type_id type;
        void (*put)(struct buffer *b, struct pool_writer *pools, uint32_t id);
    } kinds[POOL_COUNT] = {
        [POOL_THREADS] = { T_THREAD, put_thread },
        [POOL_TRACK_NAMES] = { T_TRACK_NAME, put_text },
        [POOL_STACKS] = { T_STACK_TRACE, put_stack },
        [POOL_METHODS] = { T_METHOD, put_method },
        [POOL_CLASSES] = { T_CLASS, put_class },
        [POOL_PACKAGES] = { T_PACKAGE, put_package },
        [POOL_SYMBOLS] = { T_SYMBOL, put_text },
    };
    size_t start = begin_event(b, EVENT_POOLS);
    PUT_VALUES(b, 0, 0, 0, 0, ENUM_POOLS);
    size_t count_at = b->bytes.count - 1;
    put_enums(b);
    for (size_t pool = 0; pool < POOL_COUNT && !b->failed; pool++) {
        const struct key_set *used = &pools->used[pool];
        if (!used->table.count) /* the JDK refuses an empty pool */
            continue;
        b->bytes.items[count_at]++;
        PUT_VALUES(b, kinds[pool].type, used->table.count);
        for (size_t number = 1; number <= used->table.count; number++) {
            uint32_t id = (uint32_t)used->keys[number];
            put_varint(b, pool == POOL_THREADS ? pools->thread_keys[id]
                                               : key_of_number(pools, number));
            kinds[pool].put(b, pools, id);
        }
    }
    b->failed |= pools->failed || pools->texts->out_of_memory;
    end_event(b, start);
}
