/* Pools, whose items several threads hold at once. To teach it another pool, add a row. */
#pragma once

#include "common/base.h"

enum {
    MAX_POOL_RULES = 16
};

/* The number, from 1, of the kind of pool that this method takes an item from; else 0. */
unsigned pool_borrowed_by(const char *owner, const char *method);
/* The same for a class that wraps a borrowed item, so that a thread inside it must hold one. */
unsigned pool_used_by(const char *owner);
/* Whether a method's name says that it gives something back, so that its caller is the holder. */
bool method_gives_back(const char *method);
