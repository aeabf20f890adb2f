#include "converters/jfr/pool_writer.h"

#include <ctype.h>

enum {
    POOL_COUNT = 10
};

/* Keys are the model's ids, so that they mean the same in every chunk, as the JDK expects. */
static uint64_t use(struct pool_writer *pools, struct key_set *set, uint64_t key)
{
    pools->failed |= key && !key_set_add(set, key);
    return key;
}

uint64_t use_thread(struct pool_writer *pools, thread_id thread)
{
    return use(pools, &pools->threads, thread);
}

uint64_t use_class(struct pool_writer *pools, string_id name)
{
    return use(pools, &pools->classes, (uint64_t)name + 1);
}

uint64_t use_symbol(struct pool_writer *pools, string_id text)
{
    return use(pools, &pools->symbols, (uint64_t)text + 1);
}

static size_t depth_of(const struct profile *p, stack_id stack, frame_id *root)
{
    size_t depth = 0;
    for (; stack; stack = stack_parent(p, stack), depth++)
        *root = stack_frame_id(p, stack);
    return depth;
}

uint64_t use_stack(struct pool_writer *pools, stack_id stack)
{
    size_t known = pools->stacks.table.count;
    use(pools, &pools->stacks, stack);
    if (pools->stacks.table.count > known)
        pools->listed_frames += depth_of(pools->profile, stack, &(frame_id){ 0 });
    return stack;
}

static void put_stack(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    const struct profile *p = pools->profile;
    frame_id root = 0;
    size_t depth = depth_of(p, (stack_id)key, &root);
    const struct frame *outermost = frame_at(p, root);
    bool truncated = outermost->type == FRAME_MARK &&
                     strcmp(profile_text(p, outermost->name), "[truncated]") == 0;
    PUT_VALUES(b, truncated, depth);
    for (stack_id stack = (stack_id)key; stack; stack = stack_parent(p, stack)) {
        frame_id id = stack_frame_id(p, stack);
        const struct frame *frame = frame_at(p, id);
        use(pools, &pools->frames, id);
        PUT_VALUES(b, id, frame->line, 0, STORED_FRAME_TYPES[frame->type].key);
    }
}

static void put_method(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    const struct frame *frame = frame_at(pools->profile, key);
    string_id descriptor =
        frame->signature ? frame->signature : profile_string(pools->profile, NO_DESCRIPTOR);
    use_class(pools, frame->owner);
    use_symbol(pools, frame->name);
    use_symbol(pools, descriptor);
    PUT_VALUES(b, frame->owner + 1ULL, frame->name + 1ULL, descriptor + 1ULL,
               STORED_FRAME_TYPES[frame->type].modifiers, false);
}

static void put_class(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    const char *name = profile_text(pools->profile, (string_id)(key - 1));
    size_t length = 0;
    for (size_t i = 0; name[i]; i++)
        if (name[i] == '/' && !isdigit((unsigned char)name[i + 1]))
            length = i;
    uint64_t package = length ? profile_string_n(pools->profile, name, length) + 1ULL : 0;
    use(pools, &pools->packages, package);
    use(pools, &pools->symbols, key);
    PUT_VALUES(b, 0, key, package, 0);
}

static void put_package(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    put_varint(b, use(pools, &pools->symbols, key));
}

static void put_symbol(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    const char *text = profile_text(pools->profile, (string_id)(key - 1));
    /* Always as UTF-8, the only form that some readers take for a symbol. */
    PUT_VALUES(b, STRING_UTF8, strlen(text));
    put_bytes(b, text, strlen(text));
}

static void put_thread(struct buffer *b, struct pool_writer *pools, uint64_t key)
{
    const struct thread *thread = &pools->profile->threads.items[key];
    const char *name = profile_text(pools->profile, thread->name);
    put_string(b, name);
    put_varint(b, thread->tid);
    put_string(b, thread->is_java ? name : NULL);
    put_varint(b, thread->java_id);
}

static void put_named(struct buffer *b, uint64_t key, const char *name)
{
    put_varint(b, key);
    put_string(b, name);
}

static void put_enums(struct buffer *b, const struct profile *p)
{
    PUT_VALUES(b, T_FRAME_TYPE, FRAME_TYPE_KEYS);
    for (size_t i = 0; i < FRAME_TYPE_KEYS; i++)
        put_named(b, i, FRAME_TYPE_NAMES[i]);
    PUT_VALUES(b, T_THREAD_STATE, 1);
    put_named(b, STATE_RUNNABLE_KEY, "STATE_RUNNABLE");
    PUT_VALUES(b, T_ACTIVITY, ACTIVITY_COUNT);
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        put_named(b, activity_key(i), activity_name(i));
    if (p->track_count)
        PUT_VALUES(b, T_TRACK_NAME, p->track_count);
    for (const struct track *track = p->tracks; track < p->tracks + p->track_count; track++)
        put_named(b, track_key(p, track), profile_text(p, track->name));
}

void put_pools(struct buffer *b, struct pool_writer *pools)
{
    /* Each may use those after it. */
    const struct {
        enum type_id type;
        struct key_set *used;
        void (*put)(struct buffer *b, struct pool_writer *pools, uint64_t key);
    } order[] = {
        { T_THREAD, &pools->threads, put_thread },    { T_STACK_TRACE, &pools->stacks, put_stack },
        { T_METHOD, &pools->frames, put_method },     { T_CLASS, &pools->classes, put_class },
        { T_PACKAGE, &pools->packages, put_package }, { T_SYMBOL, &pools->symbols, put_symbol },
    };
    size_t start = begin_event(b, EVENT_POOLS);
    PUT_VALUES(b, 0, 0, 0, 0, POOL_COUNT);
    size_t count_at = b->bytes.count - 1;
    size_t empty = !pools->profile->track_count; /* the JDK refuses an empty pool */
    put_enums(b, pools->profile);
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        struct key_set *used = order[i].used;
        if (used->table.count)
            PUT_VALUES(b, order[i].type, used->table.count);
        else
            empty++;
        for (size_t number = 1; number <= used->table.count; number++) {
            put_varint(b, used->keys[number]);
            order[i].put(b, pools, used->keys[number]);
        }
        key_set_release(used);
    }
    b->failed |= pools->failed;
    if (!b->failed)
        b->bytes.items[count_at] -= empty;
    end_event(b, start);
}
