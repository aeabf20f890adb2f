/* Turns the kernel's socket events into requests, in bounded memory. For one thread at a time. */
#pragma once

#include "native/socket_event.h"
#include "recorder/sockets/omissions.h"
#include "recorder/sockets/request.h"

enum {
    MAX_CONNECTIONS = 1 << 17
};

struct connections_config {
    bool wants_paths;
    socket_request_taker *take;                       /* gets each request that ends */
    void (*mute)(void *context, uint64_t connection); /* is told which are left out */
    void *context;
};

struct connections;

/* NULL when memory is short. */
struct connections *connections_new(const struct connections_config *config);
/* Accepts NULL. */
void connections_free(struct connections *all);
/* Only requests that arrive from `time` on are counted. */
void connections_start(struct connections *all, uint64_t time);
/* A socket_event_taker, whose context is the connections. */
void connections_take(void *context, const struct socket_event *event);
/* The kernel's count of the events that it lost. What is under way when it grows is forgotten. */
void connections_note_lost(struct connections *all, uint32_t lost);
/* Ends the replies that have been quiet for long enough at `now`: all of them at UINT64_MAX. */
void connections_expire(struct connections *all, uint64_t now);
/* Call it before the kernel lists the sockets. */
void connections_begin_listing(struct connections *all);
/* Gives the requests that are open at `now`. The kernel's listing began at `listed`, and is over.
 */
void connections_list_open(struct connections *all, uint64_t listed, uint64_t now,
                           socket_request_taker *take, void *context);
/* What was left out since the last call, and the connections that still are. */
struct omissions connections_take_omissions(struct connections *all);
bool connections_saw_port(const struct connections *all);
