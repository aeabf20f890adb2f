/* What a call into a library means, in words. To teach it another library, add a row. */
#pragma once

#include "common/base.h"

/* Of the rows that a stack's frames meet, the most telling wins, and among equals the innermost. */
enum call_rank {
    CALL_MECHANISM, /* how any code may wait: a future, a queue */
    CALL_LIBRARY,   /* anything that this library does */
    CALL_PRECISE,   /* one step of it */
};

/* What a wait in a call says of its thread. */
enum call_meaning {
    HOLDS_UP,     /* it has work in hand */
    AWAITS_INPUT, /* it may have nothing to do */
    AWAITS_END,   /* it may have nothing more to do */
    AWAITS_UNKNOWN,
};

struct library_call {
    const char *owner;   /* how the class's name begins */
    const char *methods; /* separated by spaces; NULL for all */
    const char *words;
    enum call_rank rank;
    enum call_meaning meaning;
};

/* The row for a wait below this method, whose words follow "waiting"; or NULL. */
const struct library_call *library_wait_find(const char *owner, const char *method);
/* The row for CPU time below this method, whose words are like "compressing data"; or NULL. */
const struct library_call *library_work_find(const char *owner, const char *method);
