/* The input is an agent's option string, and also a command line with one argument a line. */
#include "common/options/options.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ARGUMENTS = 256
};

/* What the rest of the program relies on. */
static void check(int rc, const struct options *o, const struct error *err)
{
    bool sound =
        rc == 0 ? o->event_count <= MAX_EVENTS && o->depth >= 1 && o->depth <= MAX_DEPTH &&
                      options_format(o) != OUTPUT_BY_EXTENSION &&
                      (o->interval == 0 || o->interval >= EVENT_KINDS[DEFAULT_EVENT].least_interval)
                : err->message[0] != '\0';
    for (size_t i = 0; rc == 0 && i < o->event_count; i++) {
        const struct event_option *event = &o->events[i];
        sound &= event->name[0] && strnlen(event->name, EVENT_NAME_SIZE) < EVENT_NAME_SIZE;
        sound &= event->interval == 0 || event->interval >= EVENT_KINDS[event->kind].least_interval;
    }
    if (!sound)
        abort();
}

static void parse_as(enum option_scope scope, const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    if (!text)
        return;
    struct options options;
    struct error err = { "" };
    if (scope == SCOPE_AGENT) {
        check(options_parse_agent(text, &options, &err), &options, &err);
    } else {
        char *argv[MAX_ARGUMENTS + 1] = { "command" };
        int argc = 1;
        for (char *rest = text; rest && argc < MAX_ARGUMENTS;)
            argv[argc++] = strsep(&rest, "\n");
        check(options_parse(scope, argc, argv, &options, &err), &options, &err);
    }
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_as(SCOPE_AGENT, data, size);
    parse_as(SCOPE_RECORD, data, size);
    parse_as(SCOPE_RUN, data, size);
    parse_as(SCOPE_EXPLAIN, data, size);
    return 0;
}
