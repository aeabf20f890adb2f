#include "recorder/sockets/connections.h"

#include "recorder/sockets/connection.h"

#include <assert.h>
#include <stdlib.h>
#include <uthash.h>

struct entry {
    uint64_t key;
    uint64_t last_event;
    bool is_outgoing;
    struct connection connection;
    UT_hash_handle hh;
};

struct connections {
    struct connections_config config;
    struct traffic traffic;
    struct entry *entries; /* oldest first */
    uint32_t lost;
    bool saw_port;
    struct port ports[UINT16_MAX + 1]; /* only the pages of those in use are ever touched */
};

struct connections *connections_new(const struct connections_config *config)
{
    struct connections *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    all->config = *config;
    all->traffic = (struct traffic){ .wants_paths = config->wants_paths,
                                     .start = UINT64_MAX,
                                     .take = config->take,
                                     .context = config->context };
    return all;
}

static void drop(struct connections *all, struct entry *entry)
{
    assert((entry == all->entries) == !entry->hh.prev); /* which the analyzer cannot tell */
    HASH_DEL(all->entries, entry);
    free(entry);
}

void connections_free(struct connections *all)
{
    if (!all)
        return;
    struct entry *entry = all->entries;
    HASH_CLEAR(hh, all->entries);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    free(all);
}

void connections_start(struct connections *all, uint64_t time)
{
    all->traffic.start = time;
}

static struct entry *add(struct connections *all, const struct socket_event *e)
{
    struct entry *entry =
        HASH_COUNT(all->entries) < MAX_CONNECTIONS ? calloc(1, sizeof *entry) : NULL;
    if (entry) {
        entry->key = e->connection;
        entry->is_outgoing = e->kind == SOCKET_OUTGOING;
        connection_init(&entry->connection, &all->traffic, &all->ports[e->port]);
        HASH_ADD(hh, all->entries, key, sizeof entry->key, entry);
        if (entry->hh.tbl)
            return entry;
    }
    free(entry);
    omissions_add(&all->traffic.omissions, OMIT_TOO_MANY, e->port, 0);
    return NULL;
}

void connections_note_lost(struct connections *all, uint32_t lost)
{
    if ((int32_t)(lost - all->lost) <= 0)
        return;
    all->lost = lost;
    for (struct entry *entry = all->entries; entry; entry = entry->hh.next)
        connection_desynchronize(&entry->connection);
}

/* The event of a write can come after that of its connection's end. */
static bool may_be_first(const struct socket_event *e)
{
    return e->kind != SOCKET_WROTE && e->kind != SOCKET_PEER_CLOSED && e->kind != SOCKET_CLOSED;
}

void connections_take(void *context, const struct socket_event *e)
{
    struct connections *all = context;
    connections_note_lost(all, e->lost);
    all->ports[e->port].number = e->port;
    all->saw_port = true;
    if (e->kind == SOCKET_LISTENER) {
        all->ports[e->port].backlog += e->length;
        return;
    }
    struct entry *entry = NULL;
    HASH_FIND(hh, all->entries, &e->connection, sizeof e->connection, entry);
    if (entry && (e->kind == SOCKET_OPENED || e->kind == SOCKET_OUTGOING)) {
        drop(all, entry);
        entry = NULL;
    }
    if (!entry && (!may_be_first(e) || !(entry = add(all, e))))
        return;
    entry->last_event = max_u64(entry->last_event, e->time);
    if (!entry->is_outgoing)
        connection_take(&entry->connection, e);
    if (e->kind == SOCKET_CLOSED)
        drop(all, entry);
    else if (entry->is_outgoing || entry->connection.left_out)
        all->config.mute(all->config.context, entry->key);
}

void connections_expire(struct connections *all, uint64_t now)
{
    for (struct entry *entry = all->entries; entry; entry = entry->hh.next)
        connection_expire(&entry->connection, now);
}

/*
 * A connection that the JVM does not hold may await accept(), or may belong to another process that
 * shares the port. So only as many count as the JVM's own listeners have waiting, newest first.
 */
static bool awaits_accept(struct entry *entry)
{
    struct port *port = entry->connection.port;
    if (!port->backlog)
        return false;
    port->backlog--;
    return true;
}

/* Those whose end was missed. */
static void drop_unlisted(struct connections *all, uint64_t listed)
{
    for (struct entry *entry = all->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->connection.is_ours && entry->last_event < listed)
            drop(all, entry);
    }
}

void connections_list_open(struct connections *all, uint64_t listed, uint64_t now,
                           socket_request_taker *take, void *context)
{
    drop_unlisted(all, listed);
    struct entry *entry = all->entries;
    while (entry && entry->hh.next)
        entry = entry->hh.next;
    for (; entry; entry = entry->hh.prev) {
        const struct connection *c = &entry->connection;
        struct socket_request request;
        if (!entry->is_outgoing && (c->is_ours || awaits_accept(entry)) &&
            connection_open_request(c, now, &request))
            take(context, &request);
    }
}

void connections_begin_listing(struct connections *all)
{
    for (struct entry *entry = all->entries; entry; entry = entry->hh.next)
        entry->connection.port->backlog = 0;
}

struct omissions connections_take_omissions(struct connections *all)
{
    struct omissions omissions = all->traffic.omissions;
    all->traffic.omissions = (struct omissions){ 0 };
    for (const struct entry *entry = all->entries; entry; entry = entry->hh.next) {
        const struct connection *c = &entry->connection;
        if (c->left_out)
            omissions_add(&all->traffic.omissions, c->left_out, c->port->number, 0);
    }
    return omissions;
}

bool connections_saw_port(const struct connections *all)
{
    return all->saw_port;
}
