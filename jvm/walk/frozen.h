/*
 * The stack of a virtual thread that has no carrier. Its frames are frozen in StackChunk objects in
 * the Java heap, which may move or be thawed during a walk: the caller checks afterwards.
 */
#pragma once

#include "jvm/walk/walk.h"

/* The part of a chunk that is in use, from its top frame. */
struct frozen_frames {
    uintptr_t sp, end;
};

/* Where a StackChunk's frames begin, given any Method of that class. 0 when that is not known. */
uint32_t frozen_stack_offset(const struct vmstructs *vs, const struct namer *n, uintptr_t method);
/* Adds one chunk's frames. */
enum walk_end walk_frozen(struct walk *w, struct frozen_frames frames);
