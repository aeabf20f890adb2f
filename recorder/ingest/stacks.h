/* From the stream's frames, and from kernel addresses, to the open chunk's stacks. */
#pragma once

#include "native/kernel_record.h"
#include "recorder/ingest/code_map.h"
#include "recorder/ingest/open_chunk.h"

/* A stack that the agent sent, in the open chunk's terms. */
struct taken_stack {
    stack_id stack;
    uint8_t flags; /* enum stack_flags */
    uint8_t asgct;
    uint8_t descriptor; /* enum stack_descriptor */
    bool coarse;
    attributes_id target; /* of a wall sample: the peer or file that the thread waits for */
    uint64_t time, done;  /* when the handler began, and when it had the stack */
    uint64_t last_drop, last_skip; /* no older kernel record may have this stack */
    struct user_context user;
};

struct stack_resolver;

/* Both arguments must outlive it. NULL when memory is short. */
struct stack_resolver *stack_resolver_new(struct open_chunk *chunk, const struct code_map *code);
/* Accepts NULL. */
void stack_resolver_free(struct stack_resolver *r);
/* Empties its cache: for a new chunk, or when addresses may have other names. */
void stack_resolver_reset(struct stack_resolver *r);

/* The record must hold all of its frames. One that is too deep is cut, under [truncated]. */
struct taken_stack stack_from_record(struct stack_resolver *r, const struct stream_stack *record);
stack_id stack_with_native(struct stack_resolver *r, stack_id stack, uint64_t address);
stack_id stack_with_kernel(struct stack_resolver *r, stack_id stack,
                           const struct kernel_record *record);

stack_id stack_with_mark(struct profile *p, stack_id stack, const char *mark);
/* Without the frames above its last Java frame; as it is, if it has none. */
stack_id stack_java_part(const struct profile *p, stack_id stack);
/* Adds `count` samples with this stack to what the track says of its stacks. */
void account_stack(struct track *track, const struct taken_stack *taken, uint64_t count);
