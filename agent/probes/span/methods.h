/* The methods that one recording times: choosing them, and telling the user of those it cannot. */
#pragma once

#include "agent/probes/span/loaded.h"
#include "agent/probes/span/patterns.h"
#include "common/protocol/settings.h"
#include "jvm/bytecode/bytes.h"

/* All of these may be called from any thread. They take a lock, but call no Java code under it. */

/* Copies the patterns. */
MUST_CHECK int span_methods_open(const struct settings *config, struct error *err);
/* Rewrites nothing more. What was rewritten is remembered until span_methods_close. */
void span_methods_freeze(void);
void span_methods_close(void);

bool span_methods_wants_auto(void);
/* Whether a pattern other than `auto` could match a method of this class. */
bool span_methods_may_match(const char *class_name);
/* Whether a pattern matches this method. If so, it no longer counts as having matched nothing. */
bool span_methods_match(const char *class_name, const char *method, const char *descriptor,
                        uint32_t access);
/* True when it wrapped any method; the caller then frees out->bytes.items. */
MUST_CHECK bool span_methods_rewrite(const char *class_name, const uint8_t *data, size_t size,
                                     struct byte_writer *out);

/* Warns "CLASS is not timed: it REASON", up to a limit. */
void span_methods_refuse(const char *class_name, const char *reason);
/* Warns of the patterns that came to nothing. `classes` may be NULL. With `follows_server`, `auto`
 * has come to something even if it timed no method. */
void span_methods_report(const struct loaded_classes *classes, bool follows_server);
