/* The traffic that was not counted as requests, by reason, and the warnings that name it. */
#pragma once

#include "profile/profile.h"

enum omission {
    OMIT_NOTHING,
    /* Whole connections. */
    OMIT_HTTP2,
    OMIT_WEBSOCKET,
    OMIT_PIPELINED,
    OMIT_BROKER,
    OMIT_IRREGULAR,
    OMIT_UNSEEN,
    OMIT_TOO_MANY,
    OMIT_STREAM,
    /* Single requests, which are counted. */
    OMIT_ABANDONED,
    OMIT_UNCLEAR,
    OMIT_UNDECIDED,
    OMIT_PAUSED,
    OMISSION_COUNT
};

enum {
    MAX_NAMED_PORTS = 4
};

/* A zeroed one is empty. */
struct omissions {
    struct omitted {
        uint64_t count, longest_ns;
        uint16_t ports[MAX_NAMED_PORTS];
        bool has_more_ports;
    } by_reason[OMISSION_COUNT];
};

void omissions_add(struct omissions *o, enum omission reason, uint16_t port, uint64_t duration);
void omissions_warn(const struct omissions *o, struct profile *p);
