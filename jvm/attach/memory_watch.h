/* Keeps a recorder from using up memory that it shares with its JVM. */
#pragma once

#include "native/process/process.h"

struct memory_watch;

/*
 * Makes the calling process the OOM killer's first choice, and finds the memory limits that hold
 * both it and the JVM. Call it before the recording starts. NULL when out of memory.
 */
struct memory_watch *memory_watch_new(const struct process *jvm);
/*
 * True when so little is left that the recording should end, while it can still be saved; `why`
 * then says so, for a warning. Cheap enough for every turn of the main loop. Accepts NULL.
 */
bool memory_watch_is_low(struct memory_watch *watch, struct error *why);
/* Accepts NULL. */
void memory_watch_free(struct memory_watch *watch);
