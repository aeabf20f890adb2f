/* The native frames of a walk. */
#pragma once

#include "jvm/walk/walk.h"

enum native_end {
    NATIVE_AT_GENERATED, /* `regs` returns into code that the JVM generated */
    NATIVE_AT_ROOT,
    NATIVE_LOST,
};

/* Adds the native frames from `regs` up. `interrupted` is as for unwind_step. */
SIGNAL_SAFE enum native_end add_native_frames(struct walk *w, struct regs *regs, bool interrupted);

/* Shows that native frames could not be walked here. */
static inline void add_native_gap(struct walk *w)
{
    (void)walk_push(w, stream_frame(STREAM_FRAME_NATIVE, 0));
}
