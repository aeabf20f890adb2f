/* HotSpot's frames on x86-64, shared by the two halves of the walker. */
#pragma once

#include "jvm/walk/walker.h"

enum {
    WORD = sizeof(uintptr_t)
};

/* An interpreted frame, in words from its frame pointer. vmStructs exports too few of these. */
enum {
    SLOT_RETURN = 1,
    SLOT_LINK = 0,
    SLOT_SENDER_SP = -1,
    SLOT_METHOD = -3
};

static inline int slot_bcp(const struct hotspot *vm)
{
    return vm->version > 8 ? -8 : -7;
}

static inline uintptr_t slot_address(uintptr_t fp, int slot)
{
    return fp + (intptr_t)slot * WORD;
}

/* How much is known of the pc from which a walk goes on. */
enum arrival {
    ARRIVAL_GUESSED, /* it must prove to be a return address */
    ARRIVAL_TRUSTED, /* from an anchor */
};

/* Walks from a complete frame to the root. `anchor` is used if native frames come first. */
SIGNAL_SAFE enum walk_end walk_callers(struct walk *w, struct regs regs, enum arrival arrival,
                                       struct anchor anchor);
/* Walks from generated code whose frame may be incomplete. `ucontext` is NULL where `regs`
 * returns from a native call. */
SIGNAL_SAFE enum walk_end walk_top(struct walk *w, struct regs regs, const void *ucontext,
                                   struct anchor anchor);

/* These add one frame, and return false when it is no such frame. */
SIGNAL_SAFE bool add_method(struct walk *w, uintptr_t method, uintptr_t bcp);
SIGNAL_SAFE bool add_site(struct walk *w, uintptr_t nmethod, struct pc_desc desc);
/* Moves `regs` to the caller. `live_bcp` is the register's value in a running frame, or 0. */
SIGNAL_SAFE bool add_interpreted(struct walk *w, struct regs *regs, uintptr_t live_bcp);

/* A word of the thread's stack, or 0. */
SIGNAL_SAFE uintptr_t stack_word(struct walk *w, uintptr_t address);
/* The caller of a frame that ends at `end`, with the return address and rbp as its last words. */
SIGNAL_SAFE struct regs caller_above(struct walk *w, uintptr_t end);
