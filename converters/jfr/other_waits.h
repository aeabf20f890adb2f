/* Other tools' events of waiting: contended locks as `lock`, and all of the JDK's as `offcpu`. */
#pragma once

#include "converters/jfr/constants.h"
#include "converters/jfr/other_settings.h"

/*
 * Adds them to chunk->p, with a warning of what the recording's settings hide. In `offcpu`, a wait
 * counts from `recording_start` at the earliest.
 */
void other_waits_read(struct jfr_chunk *chunk, struct constants *constants,
                      const struct other_settings *settings, uint64_t recording_start);
