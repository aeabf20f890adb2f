/* Building a report with Jansson, so that a failure anywhere reaches the root as NULL. */
#pragma once

#include "profile/view.h"

#include <jansson.h>
#include <stdio.h>

/* These take over both values, and return the first, or NULL if either was or memory is short. */
json_t *json_with(json_t *object, const char *key, json_t *value);
json_t *json_then(json_t *array, json_t *value);

json_t *json_count(uint64_t value);
json_t *json_ms(uint64_t ns);
/* The cleaned text; null for string 0. */
json_t *json_name(struct profile *p, string_id id);
/* The names of its frames, innermost first. */
json_t *json_stack(const struct view *v, stack_id stack);
/* A note_sink that appends to the array at *(json_t **)context. */
void json_add_note(void *context, const char *sentence, bool warning);
/* Writes and releases `root`, which is NULL if memory was short. 0 or -errno. */
MUST_CHECK int json_finish(json_t *root, FILE *out, struct error *err);
