/* Names for the endpoints of HTTP requests, with what differs between requests folded away. */
#pragma once

#include "common/base.h"

enum {
    ENDPOINT_NAME_SIZE = 96
};

/*
 * Turns "GET" and "/orders/17?full=1" into "GET /orders/{id}". The query, a fragment, a host and
 * ";parameters" are dropped. `method` may be NULL. `target` may hold any bytes and needs no
 * terminator; `is_cut` says that it is only the start of a longer one. The name is printable ASCII,
 * and ends in "/..." where it is incomplete. It does not allocate.
 */
void endpoint_name(char name[ENDPOINT_NAME_SIZE], const char *method, const char *target,
                   size_t length, bool is_cut);
