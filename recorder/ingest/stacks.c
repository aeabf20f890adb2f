/* From stream frames and kernel addresses to the profile's stacks. */
#include "recorder/ingest/state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beside the stream's own kinds, for the memo's sake. */
enum {
    KERNEL_FRAME = 15,
    HIGHEST_C1_LEVEL = 3
};

static stack_id push(struct join *join, stack_id parent, struct frame frame)
{
    return profile_stack(join->profile, parent, profile_frame(join->profile, frame));
}

static stack_id push_named(struct join *join, stack_id parent, enum frame_type type,
                           const char *owner, const char *name)
{
    return push(join, parent,
                (struct frame){ .owner = owner ? profile_string(join->profile, owner) : 0,
                                .name = profile_string(join->profile, name),
                                .type = type });
}

stack_id stack_with_mark(struct join *join, stack_id stack, const char *mark)
{
    return push_named(join, stack, FRAME_MARK, NULL, mark);
}

static stack_id push_java(struct join *join, stack_id parent, uint64_t word, enum frame_type type)
{
    struct java_method *method = code_map_method(join->code, stream_frame_value(word) >> 16);
    if (!method)
        return stack_with_mark(join, parent, "[unknown Java method]");
    uint32_t *memo = method->memo;
    if (memo[0] != join->profile_number) {
        memo[0] = join->profile_number;
        memo[1] = profile_string(join->profile, method->class_name);
        memo[2] = profile_string(join->profile, method->name);
        memo[3] = profile_string(join->profile, method->signature);
    }
    return push(
        join, parent,
        (struct frame){ .owner = memo[1],
                        .name = memo[2],
                        .signature = memo[3],
                        .line = code_map_line(join->code, method, (uint16_t)word),
                        .type = method->is_native && type != FRAME_INLINED ? FRAME_JAVA : type });
}

static stack_id push_site(struct join *join, stack_id stack, uint64_t id)
{
    const struct java_site *site = code_map_site(join->code, id);
    if (!site)
        return stack_with_mark(join, stack, "[unknown Java method]");
    enum frame_type type = site->level > HIGHEST_C1_LEVEL ? FRAME_C2
                           : site->level                  ? FRAME_C1
                                                          : FRAME_JAVA;
    for (size_t i = site->count; i > 0; i--, type = FRAME_INLINED)
        stack = push_java(join, stack, site->frames[i - 1], type);
    return stack;
}

static stack_id push_native(struct join *join, stack_id parent, uint64_t address)
{
    if (address == 0)
        return stack_with_mark(join, parent, "[native frames missing]");
    const struct address_names *names = &join->setup.names;
    const char *library = NULL;
    bool is_cpp = false;
    const char *name = names->native(names->context, address, &library, &is_cpp);
    if (!name && !library)
        return stack_with_mark(join, parent, "[unknown]");
    return push_named(join, parent, is_cpp ? FRAME_CPP : FRAME_NATIVE, library,
                      name ? name : library);
}

static stack_id push_kernel(struct join *join, stack_id parent, uint64_t address)
{
    const char *name = join->setup.names.kernel(join->setup.names.context, address);
    const struct profile *p = join->profile;
    bool after_unnamed = parent && !name && stack_leaf(p, parent)->type == FRAME_KERNEL;
    return after_unnamed ? parent
                         : push_named(join, parent, FRAME_KERNEL, NULL, name ? name : "[kernel]");
}

static stack_id resolve(struct join *join, stack_id parent, uint64_t word)
{
    uint64_t value = stream_frame_value(word);
    switch ((int)stream_frame_kind(word)) {
    case STREAM_FRAME_NATIVE:
        return push_native(join, parent, value);
    case STREAM_FRAME_STUB: {
        const char *name = code_map_stub(join->code, value);
        return push_named(join, parent, FRAME_STUB, NULL, name ? name : "generated code");
    }
    case STREAM_FRAME_SITE:
        return push_site(join, parent, value);
    case STREAM_FRAME_INTERPRETED:
        return push_java(join, parent, word, FRAME_INTERPRETED);
    case STREAM_FRAME_JAVA:
        return push_java(join, parent, word, FRAME_JAVA);
    case KERNEL_FRAME:
        return push_kernel(join, parent, word);
    default:
        return stack_with_mark(join, parent, "[unknown]");
    }
}

static stack_id push_word(struct join *join, stack_id parent, uint64_t word)
{
    struct stack_memo *memo =
        &join->memo[hash_mix(parent, word << 20 ^ word >> 24) % STACK_MEMO_SIZE];
    if (memo->stack && memo->frame == word && memo->parent == parent)
        return memo->stack;

    stack_id stack = resolve(join, parent, word);
    /* What has no name yet may have one by the next time. */
    const struct profile *p = join->profile;
    if (stack && stack_leaf(p, stack)->type != FRAME_MARK)
        *memo = (struct stack_memo){ word, parent, stack };
    return stack;
}

void stacks_forget(struct join *join)
{
    memset(join->memo, 0, STACK_MEMO_SIZE * sizeof *join->memo);
}

stack_id stack_with_native(struct join *join, stack_id stack, uint64_t address)
{
    return push_word(join, stack, stream_frame(STREAM_FRAME_NATIVE, address));
}

stack_id stack_with_kernel(struct join *join, stack_id stack, const struct kernel_record *record)
{
    /* All but a tick's leaf are return addresses, which may lie just past their function. */
    for (size_t i = min_u64(record->frame_count, KERNEL_MAX_FRAMES); i > 0; i--) {
        if (record->frames[i - 1] >> STREAM_VALUE_BITS == KERNEL_FRAME)
            stack = push_word(join, stack,
                              record->frames[i - 1] - (i > 1 || record->kind != KERNEL_TICK));
    }
    return stack;
}

static bool is_java(const struct profile *p, stack_id stack)
{
    return stack_leaf(p, stack)->type <= FRAME_JAVA;
}

stack_id stack_java_part(const struct join *join, stack_id stack)
{
    const struct profile *p = join->profile;
    stack_id java = stack;
    while (java && !is_java(p, java))
        java = stack_parent(p, java);
    return java ? java : stack;
}

/* Puts the frames of `stack` that are above `stop` on `base`. The profiles may be the same. */
static stack_id graft(struct profile *to, stack_id base, const struct profile *from, stack_id stack,
                      stack_id stop)
{
    ARRAY_OF(frame_id) frames = { 0 };
    for (; stack != stop; stack = stack_parent(from, stack))
        to->out_of_memory |= !ARRAY_PUSH(frames, stack_frame_id(from, stack));
    while (frames.count > 0) {
        struct frame frame = *frame_at(from, frames.items[--frames.count]);
        frame.owner = profile_string(to, profile_text(from, frame.owner));
        frame.name = profile_string(to, profile_text(from, frame.name));
        frame.signature = profile_string(to, profile_text(from, frame.signature));
        base = profile_stack(to, base, profile_frame(to, frame));
    }
    free(frames.items);
    return base;
}

stack_id stack_copy(struct profile *to, const struct profile *from, stack_id stack)
{
    return graft(to, 0, from, stack, 0);
}

/* The agent stops only between compiled frames, so inlining can take a stack past the limit. */
static stack_id trim(struct join *join, stack_id root, stack_id stack)
{
    struct profile *p = join->profile;
    stack_id stop = stack;
    for (uint32_t kept = 0; stop > root && kept < join->setup.config->depth;
         stop = stack_parent(p, stop))
        kept += is_java(p, stop);
    return stop <= root ? stack : graft(p, root, p, stack, stop);
}

static stack_id root_of(struct join *join, const struct stream_stack *record, bool has_java)
{
    if (!(record->flags & (STACK_BROKEN | STACK_TOO_DEEP)))
        return 0;
    if (has_java || record->asgct >= WALK_CUT_SHORT || record->asgct == WALK_NO_JAVA_FRAME)
        return stack_with_mark(join, 0, "[truncated]");
    char mark[64];
    (void)snprintf(mark, sizeof mark, "[%s]", walk_error_name(record->asgct));
    return stack_with_mark(join, 0, mark);
}

bool stack_is_in_bounds(const struct join *join, const struct stream_stack *record)
{
    enum {
        TOO_FEW_TO_MATTER = 256
    };
    size_t limit = join->setup.config->depth + STREAM_EXTRA_FRAMES + STREAM_MAX_INLINED;
    size_t depth = record->frame_count;
    for (size_t i = 0;
         record->frame_count > TOO_FEW_TO_MATTER && i < record->frame_count && depth <= limit;
         i++) {
        bool is_site = stream_frame_kind(record->frames[i]) == STREAM_FRAME_SITE;
        const struct java_site *site =
            is_site ? code_map_site(join->code, stream_frame_value(record->frames[i])) : NULL;
        depth += site ? site->count - 1 : 0;
    }
    return depth <= limit;
}

struct taken_stack stack_from_record(struct join *join, const struct stream_stack *record)
{
    struct taken_stack taken = { .flags = record->flags,
                                 .asgct = record->asgct,
                                 .descriptor = record->descriptor,
                                 .time = join_time(join, record->time),
                                 .user = { record->pc, record->sp } };
    taken.last_drop = record->last_drop ? join_time(join, record->last_drop) : 0;
    taken.last_skip = record->skipped_ns_ago ? taken.time - record->skipped_ns_ago : 0;
    taken.done = taken.time + record->cost_ns;

    uint32_t top = 0;
    while (top < record->frame_count && stream_frame_kind(record->frames[top]) < STREAM_FRAME_SITE)
        top++;
    if (top < record->frame_count && stream_frame_kind(record->frames[top]) == STREAM_FRAME_SITE) {
        const struct java_site *site =
            code_map_site(join->code, stream_frame_value(record->frames[top]));
        taken.coarse = site && site->coarse;
    }

    stack_id root = root_of(join, record, top < record->frame_count);
    taken.stack = root;
    for (uint32_t i = record->frame_count; i > 0; i--)
        taken.stack = push_word(join, taken.stack, record->frames[i - 1]);
    if (record->flags & STACK_TOO_DEEP)
        taken.stack = trim(join, root, taken.stack);
    if (!taken.stack)
        taken.stack = stack_with_mark(join, 0, "[no Java frames]");
    return taken;
}

void account_stack(struct track *track, const struct taken_stack *taken, uint64_t count)
{
    struct accounting *a = &track->accounting;
    a->incomplete += taken->flags & (STACK_BROKEN | STACK_TOO_DEEP) ? count : 0;
    a->coarse += taken->coarse ? count : 0;
    a->compared += taken->flags & STACK_COMPARED ? count : 0;
    a->disagreed += taken->flags & STACK_DISAGREED ? count : 0;
    if (taken->asgct < WALK_ERROR_COUNT) {
        a->walk_errors[taken->asgct].seen += count;
        a->walk_errors[taken->asgct].recovered += taken->flags & STACK_RECOVERED ? count : 0;
    }
}
