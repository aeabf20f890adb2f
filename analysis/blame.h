/* Finds the code behind each cause, from pieces of time that each have a stack. */
#pragma once

#include "analysis/cause.h"
#include "profile/id_table.h"
#include "profile/rules/stack_facts.h"

struct piece {
    uint64_t ns;
    stack_id stack, waker_stack;
    thread_id waker;
    uint32_t cause : 8;
    attributes_id attributes : 24;
    uint32_t stop; /* of a wait in one of the JVM's own stops: its number in struct stops */
};

/* A zeroed one is empty. */
struct pieces {
    ARRAY_OF(struct piece) list;
    struct key_set kinds; /* numbers the pieces that pieces_add has added */
};

/* Adds a piece, or its time to one that is otherwise the same. False when memory is short. */
MUST_CHECK bool pieces_add(struct pieces *pieces, struct piece piece);
void pieces_release(struct pieces *pieces);

/* False for the causes that befall whatever code happens to be running. */
bool has_code_to_blame(enum cause cause);

/*
 * Fills in all of `blame` but `ns`, which the pieces of this cause are taken to be a fair sample
 * of. No piece can be added afterwards. False when memory is short.
 */
MUST_CHECK bool blame_find(struct blame *blame, enum cause cause, struct pieces *pieces,
                           const struct stack_facts *facts);
/* Fills in the peers and files that were waited on, likewise. */
MUST_CHECK bool blame_find_subjects(struct blame *blame, enum cause cause,
                                    const struct pieces *pieces, const struct profile *p);
/* The peer or file among these attributes, with no time. Its name is 0 if there is neither. */
struct subject_time waited_on(const struct profile *p, attributes_id attributes);
/* Finds the code, peers and files of every cause that has code to blame. */
MUST_CHECK bool blame_find_all(struct blame blames[CAUSE_COUNT], struct pieces *pieces,
                               const struct profile *p, const struct stack_facts *facts);
