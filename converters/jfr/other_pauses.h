/* The GC pauses of the JDK's Flight Recorder. */
#pragma once

#include "converters/jfr/other_settings.h"

/* Adds them to chunk->p, each with the cause of its collection. */
void other_pauses_read(struct jfr_chunk *chunk, const struct other_settings *settings);
