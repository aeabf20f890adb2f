/* What the functions that set an option are given, and how they refuse a value. */
#pragma once

#include "common/options/options.h"

/* The state of one parse. */
struct option_parser {
    struct options *options;
    enum option_scope scope;
    const char *interval; /* the text of -i, whose unit depends on the events */
    size_t listed_events; /* those from -e, which stand before those from --wall and the like */
    const char *name;     /* of the option being read */
    struct error *err;
};

/* Sets the message "--NAME: ...", without dashes for the agent. Returns -EINVAL. */
PRINTF_LIKE(2, 3) int option_refuse(struct option_parser *parser, const char *format, ...);
