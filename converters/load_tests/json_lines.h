/* Files with a JSON object on each line. */
#pragma once

#include "converters/load_tests/results.h"

#include <jansson.h>

/* Whether the first line is an object that has all these keys. The list ends in NULL. */
bool json_first_line_has(const struct results *r, const char *const *keys);

/* Returns 0 or -errno. */
typedef int json_line_handler(struct results *r, json_t *value, uint32_t line, struct error *err);

/*
 * Calls `handler` for each line that holds the text `needle`, which saves parsing the others. Such
 * a line that is not JSON counts as a bad row. 0 or -errno.
 */
MUST_CHECK int json_each_line(struct results *r, const char *needle, json_line_handler *handler,
                              struct error *err);
/* Reads a string such as "2026-03-01T14:05:09.25+01:00", which must have a zone. Accepts NULL. */
MUST_CHECK bool json_time(const json_t *value, uint64_t *ns);
/* "" for what is not a string. */
const char *json_text_at(const json_t *object, const char *key);
