/* The CPU, wall and allocation samples of the JDK's Flight Recorder and of async-profiler. */
#pragma once

#include "converters/jfr/constants.h"
#include "converters/jfr/other_settings.h"

/* Adds them to chunk->p, with the weights that the file gives. Returns how many the JDK lost. */
uint64_t other_samples_read(struct jfr_chunk *chunk, struct constants *constants,
                            const struct other_settings *settings);
