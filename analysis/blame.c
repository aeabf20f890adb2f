/*
 * One wait has many stacks, which differ in tier, line and kernel frames, so the heaviest single
 * stack says little. The pieces are narrowed in steps: to the heaviest application method, to its
 * heaviest library call and line, to its heaviest chain of Java calls, and only then to one stack.
 */
#include "analysis/blame.h"

struct run {
    struct piece *items;
    size_t count;
    uint64_t ns;
};

bool pieces_add(struct pieces *pieces, struct piece piece)
{
    uint64_t kind =
        hash_mix(hash_mix(0, key_pair(piece.stack, (uint32_t)piece.attributes << 8 | piece.cause)),
                 key_pair(piece.waker_stack, piece.waker));
    if (!ARRAY_RESERVE(pieces->list, pieces->list.count + 1))
        return false;
    uint32_t number = key_set_add(&pieces->kinds, piece.stop ? hash_mix(kind, piece.stop) : kind);
    if (number > pieces->list.count)
        pieces->list.items[pieces->list.count++] = piece;
    else if (number)
        pieces->list.items[number - 1].ns += piece.ns;
    return number != 0;
}

void pieces_release(struct pieces *pieces)
{
    free(pieces->list.items);
    key_set_release(&pieces->kinds);
    *pieces = (struct pieces){ 0 };
}

typedef uint64_t piece_key(const struct stack_facts *facts, const struct piece *piece);

static uint64_t by_cause(const struct stack_facts *facts, const struct piece *piece)
{
    (void)facts;
    return piece->cause;
}

static uint64_t by_presence(const struct stack_facts *facts, const struct piece *piece)
{
    (void)facts;
    return piece->stack != 0;
}

static uint64_t by_site(const struct stack_facts *facts, const struct piece *piece)
{
    return site_method(facts, piece->stack);
}

static uint64_t by_call(const struct stack_facts *facts, const struct piece *piece)
{
    return (uintptr_t)(piece->cause == CAUSE_CPU ? stack_works_at(facts, piece->stack)
                                                 : stack_waits_for(facts, piece->stack));
}

static uint64_t by_line(const struct stack_facts *facts, const struct piece *piece)
{
    return site_line(facts, piece->stack);
}

static uint64_t by_path(const struct stack_facts *facts, const struct piece *piece)
{
    return stack_java_path(facts, piece->stack);
}

static uint64_t by_stack(const struct stack_facts *facts, const struct piece *piece)
{
    (void)facts;
    return piece->stack;
}

static uint64_t by_waker_site(const struct stack_facts *facts, const struct piece *piece)
{
    return piece->waker_stack ? key_pair(1, site_method(facts, piece->waker_stack)) : piece->waker;
}

static uint64_t by_having_waker(const struct stack_facts *facts, const struct piece *piece)
{
    (void)facts;
    return piece->waker != 0;
}

static uint64_t by_waker(const struct stack_facts *facts, const struct piece *piece)
{
    (void)facts;
    return key_pair(piece->waker, piece->waker_stack);
}

/* Moves the pieces with this key to the front, and returns them. */
static struct run gather(struct run run, const struct stack_facts *facts, piece_key *key_of,
                         uint64_t key)
{
    struct run found = { .items = run.items };
    for (size_t i = 0; i < run.count; i++) {
        struct piece piece = run.items[i];
        if (key_of(facts, &piece) != key)
            continue;
        run.items[i] = run.items[found.count];
        run.items[found.count++] = piece;
        found.ns = end_of(found.ns, piece.ns);
    }
    return found;
}

/* Narrows a run that is not empty to its heaviest key. False when memory is short. */
static bool narrow(struct run *run, const struct stack_facts *facts, piece_key *key_of)
{
    struct key_set keys = { 0 };
    uint64_t *sums = calloc(run->count + 1, sizeof *sums);
    uint32_t best = 1;
    bool ok = sums != NULL;
    for (size_t i = 0; ok && i < run->count; i++) {
        uint32_t number = key_set_add(&keys, key_of(facts, &run->items[i]));
        ok = number != 0;
        sums[number] += run->items[i].ns;
        if (sums[number] > sums[best])
            best = number;
    }
    if (ok && run->count)
        *run = gather(*run, facts, key_of, keys.keys[best]);
    key_set_release(&keys);
    free(sums);
    return ok;
}

static bool find_waker(struct blame *blame, struct run run, const struct stack_facts *facts)
{
    /* A library may wait in steps, of which a timer ends all but the last. */
    struct run woken = gather(run, facts, by_having_waker, true);
    if (stack_is_held_up(facts, blame->stack) && woken.ns > run.ns / 20)
        run = woken;
    if (!narrow(&run, facts, by_waker_site) || !narrow(&run, facts, by_waker))
        return false;
    blame->waker = run.items[0].waker;
    blame->waker_stack = run.items[0].waker_stack;
    return true;
}

/* Fills in the stack that stands for the pieces of one method, and its focus. */
static bool find_stack(struct site_time *found, struct run run, const struct stack_facts *facts)
{
    uint64_t most = run.ns - run.ns / 3;
    bool ok = narrow(&run, facts, by_call);
    found->focus.one_call = run.ns >= most;
    ok = ok && narrow(&run, facts, by_line);
    found->focus.one_line = run.ns >= most;
    ok = ok && narrow(&run, facts, by_path) && narrow(&run, facts, by_stack);
    found->stack = run.items[0].stack;
    return ok;
}

bool blame_find(struct blame *blame, enum cause cause, struct pieces *pieces,
                const struct stack_facts *facts)
{
    struct run all = { pieces->list.items, pieces->list.count, 0 };
    all = gather(all, facts, by_cause, cause);
    struct run rest = gather(all, facts, by_presence, true);
    for (size_t rank = 0; rest.count && rank <= ARRAY_SIZE(blame->next); rank++) {
        struct run site = rest;
        if (!narrow(&site, facts, by_site))
            return false;
        struct site_time found = { .ns = scale_u64(blame->ns, site.ns, all.ns) };
        if (!find_stack(&found, site, facts))
            return false;
        if (rank > 0) {
            blame->next[rank - 1] = found;
        } else {
            blame->stack = found.stack;
            blame->stack_ns = found.ns;
            blame->focus = found.focus;
            bool has_waker =
                cause == CAUSE_LOCK || cause == CAUSE_PARK || cause == CAUSE_CLASS_INIT;
            if (has_waker && !find_waker(blame, site, facts))
                return false;
        }
        rest.items += site.count;
        rest.count -= site.count;
    }
    return true;
}

struct subject_time waited_on(const struct profile *p, attributes_id attributes)
{
    const string_id *values = p->attributes.items[attributes].values;
    enum attribute attribute = values[ATTRIBUTE_PEER] ? ATTRIBUTE_PEER : ATTRIBUTE_FILE;
    return (struct subject_time){ attribute, values[attribute], 0 };
}

static void rank_subject(struct blame *blame, struct subject_time subject)
{
    for (size_t rank = 0; rank < ARRAY_SIZE(blame->subjects); rank++) {
        struct subject_time held = blame->subjects[rank];
        if (subject.ns > held.ns) {
            blame->subjects[rank] = subject;
            subject = held;
        }
    }
}

bool blame_find_subjects(struct blame *blame, enum cause cause, const struct pieces *pieces,
                         const struct profile *p)
{
    struct key_set keys = { 0 };
    ARRAY_OF(struct subject_time) sums = { 0 }; /* by a key's number, less one */
    uint64_t all_ns = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < pieces->list.count; i++) {
        const struct piece *piece = &pieces->list.items[i];
        if (piece->cause != cause)
            continue;
        all_ns = end_of(all_ns, piece->ns);
        struct subject_time subject = waited_on(p, piece->attributes);
        subject.ns = piece->ns;
        if (!subject.name)
            continue;
        uint32_t number = key_set_add(&keys, key_pair(subject.attribute, subject.name));
        if (number && number <= sums.count)
            sums.items[number - 1].ns += subject.ns;
        else
            ok = number && ARRAY_PUSH(sums, subject);
    }
    for (size_t i = 0; i < sums.count; i++) {
        sums.items[i].ns = scale_u64(blame->ns, sums.items[i].ns, all_ns);
        rank_subject(blame, sums.items[i]);
    }
    key_set_release(&keys);
    free(sums.items);
    return ok;
}

bool has_code_to_blame(enum cause cause)
{
    return cause != CAUSE_GC && cause != CAUSE_SAFEPOINT && cause != CAUSE_THROTTLED &&
           cause != CAUSE_RUNQUEUE && cause != CAUSE_STOPPED;
}

bool blame_find_all(struct blame blames[CAUSE_COUNT], struct pieces *pieces,
                    const struct profile *p, const struct stack_facts *facts)
{
    bool ok = true;
    for (enum cause cause = 0; ok && cause < CAUSE_COUNT; cause++)
        if (has_code_to_blame(cause) && blames[cause].ns)
            ok =
                blame_find(&blames[cause], cause, pieces, facts) &&
                (p->attributes.count <= 1 || blame_find_subjects(&blames[cause], cause, pieces, p));
    return ok;
}
