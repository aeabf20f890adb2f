/* Puts the threads, classes and stacks of JFR pools into a profile, when an event first uses them.
 */
#pragma once

#include "converters/jfr/values.h"
#include "profile/view.h"

struct constants;

/*
 * `own` says that everytick wrote the file. Samples outside `window`, which may be NULL, get no
 * stack. When memory is short, it returns NULL and sets the profile's `out_of_memory`.
 */
struct constants *constants_new(struct profile *p, bool own, const struct view *window);
/* Moves on to a JFR chunk. A thread's key must mean the same in all that fill one profile. */
void constants_use(struct constants *k, struct jfr_chunk *chunk);
/* Accepts NULL. */
void constants_free(struct constants *k);

/* The serial of another tool's thread, which is not put into the profile for this. */
uint64_t serial_of(struct constants *k, const struct record *record, enum field_name name);
thread_id thread_of(struct constants *k, const struct record *record, enum field_name name);
stack_id stack_of(struct constants *k, const struct record *record, enum field_name name);
/* The FRAME_CLASS of a class. */
frame_id class_of(struct constants *k, const struct record *record, enum field_name name);
attributes_id attributes_of(struct constants *k, const struct record *record);

/*
 * An event for `track`, which may be NULL, with its time, duration, thread and stack, and a count
 * of 1. Its class is the leaf, where the track's kind has one.
 */
struct event event_of(struct constants *k, const struct record *record, const struct track *track);
/* Adds it, within the limit on events. */
void add_event(struct constants *k, struct track *track, const struct event *event);
