/* Tells the waits in which a virtual thread kept its carrier, from the carrier's stack. */
#pragma once

#include "profile/rules/cause.h"

/* Marks that the recorder puts right after the frame that pins. */
#define PINNED_BY_MONITOR "[pinned by synchronized]"
#define PINNED_BY_NATIVE "[pinned by native code]"
#define PINNED_BY_INITIALIZER "[pinned by class initializer]"

/* The leaves of EVENT_UNMOUNTED stacks that say more than their frames do. */
#define WAITS_FOR_CARRIER "[waiting for a carrier]"
#define SILENT_CONNECTION "[silent connection]"

struct pinning {
    bool is_pinned;
    stack_id holder;    /* ends in the innermost frame that pins; 0 when that is not known */
    const char *reason; /* with a holder: "synchronized", "native" or "class_init" */
};

/* Whether the stack is in VirtualThread.parkOnCarrierThread. It looks at the top frames only. */
bool stack_parks_carrier(const struct profile *p, stack_id stack);
/* Whether it is a carrier's, with a virtual thread on it. It walks the whole stack. */
bool stack_carries_virtual(const struct profile *p, stack_id stack);
/* For a wait of this cause. It walks the whole stack. */
struct pinning stack_pinning(const struct profile *p, stack_id stack, enum cause cause);
