/* An ingest that a test feeds by hand, with a clock that the test controls. */
#pragma once

#include "recorder/ingest/ingest.h"

struct rig {
    struct plan plan;
    struct stream_hello hello;
    struct ingest *ingest;
    uint64_t start; /* on CLOCK_MONOTONIC */
    char name[32];
};

/* The profile's time at which every rig's recording starts. */
#define RIG_EPOCH (UINT64_C(1700000000) * NS_PER_S)

/*
 * Starts a recording of every kind of event. Native address 0xa is named "fa", and so on, but for
 * those of enum rig_address.
 */
struct rig *rig_new(void);
void rig_free(struct rig *r);

enum rig_address {
    ADDRESS_SAFEPOINT = 0x501,
    ADDRESS_SLEEP,
    ADDRESS_MUTEX,
    ADDRESS_RECEIVE,
};

static inline uint64_t at(const struct rig *r, uint64_t ms)
{
    return r->start + ms * NS_PER_MS;
}

/* Passes on a copy of the record's exact size, so that the sanitizer sees any read past it. */
bool rig_take(struct rig *r, uint32_t type, const void *body, size_t size);
/* A stack of these frames, leaf first, and then a probe's record if `size` is not 0. */
bool rig_take_stack(struct rig *r, const struct stream_stack *head, const uint64_t *frames,
                    const void *body, size_t size);
