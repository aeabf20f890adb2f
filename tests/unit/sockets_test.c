/* From the kernel's socket events to requests, and from those into a chunk. */
#include "profile/served.h"
#include "recorder/ingest/socket_requests.h"
#include "recorder/sockets/connections.h"
#include "recorder/sockets/wire.h"
#include "tests/unit/ingest_rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define GET "GET /orders/17?full HTTP/1.1\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define BINARY "\0\0\0\0 a message of some protocol"

enum {
    PORT = 8080,
    READER = 7,
    WRITER = 8
};

/* One connection as the kernel would see it, and what came of its events. */
struct fake {
    struct connections *all;
    struct socket_event state;
    size_t count, muted;
    struct socket_request last;
};

static void take(void *fake, const struct socket_request *request)
{
    struct fake *f = fake;
    f->count++;
    f->last = *request;
}

static void mute(void *fake, uint64_t connection)
{
    (void)connection;
    ((struct fake *)fake)->muted++;
}

static uint64_t ms(uint64_t count)
{
    return (count + 1000000) * NS_PER_MS;
}

static void emit(struct fake *f, uint64_t at_ms, enum socket_event_kind kind, const void *data,
                 size_t length)
{
    size_t size = data ? min_u64(length, SOCKET_REQUEST_SAMPLE) : 0;
    struct socket_event *e = malloc(sizeof *e + size);
    assert_non_null(e);
    *e = f->state;
    e->time = ms(at_ms);
    e->kind = kind;
    e->length = length;
    e->tid = kind == SOCKET_READ ? READER : WRITER;
    e->sample_size = size;
    if (data)
        memcpy(e->sample, data, size);
    connections_take(f->all, e);
    free(e);
}

/* The sequence numbers wrap around at once. */
static void connect_anew(struct fake *f, uint64_t at_ms)
{
    f->state.connection++;
    f->state.read = f->state.received = f->state.written = UINT32_MAX - 10;
    emit(f, at_ms, SOCKET_OPENED, NULL, 0);
}

static int set_up(void **state)
{
    struct fake *f = *state = calloc(1, sizeof *f);
    f->all = connections_new(&(struct connections_config){ true, take, mute, f });
    connections_start(f->all, ms(0));
    f->state.port = PORT;
    connect_anew(f, 0);
    return 0;
}

static int tear_down(void **state)
{
    connections_free(((struct fake *)*state)->all);
    free(*state);
    return 0;
}

static void arrive(struct fake *f, uint64_t at_ms, size_t length)
{
    f->state.received += length;
    emit(f, at_ms, SOCKET_ARRIVED, NULL, length);
    f->state.last_received = ms(at_ms);
}

static void read_bytes(struct fake *f, uint64_t at_ms, const void *data, size_t length)
{
    f->state.read += length;
    emit(f, at_ms, SOCKET_READ, data, length);
}

static void write_unseen(struct fake *f, uint64_t at_ms, size_t length)
{
    f->state.written += length;
    f->state.last_sent = ms(at_ms);
}

static void write_bytes(struct fake *f, uint64_t at_ms, const void *data, size_t length)
{
    write_unseen(f, at_ms, length);
    emit(f, at_ms, SOCKET_WROTE, data, length);
}

static void receive(struct fake *f, uint64_t at_ms, const void *data, size_t length)
{
    arrive(f, at_ms, length);
    read_bytes(f, at_ms, data, length);
}

#define RECEIVE(f, at_ms, text) receive(f, at_ms, text, sizeof(text) - 1)
#define WRITE(f, at_ms, text) write_bytes(f, at_ms, text, sizeof(text) - 1)

/* Appends a TLS record to a buffer of zeros, and returns the new size. */
static size_t record(uint8_t *buffer, size_t at, uint8_t type, uint16_t length)
{
    memcpy(buffer + at, (uint8_t[]){ type, 3, 3, length >> 8, length & 0xff }, 5);
    return at + 5 + length;
}

static void receive_record(struct fake *f, uint64_t at_ms, uint8_t type, uint16_t length)
{
    uint8_t bytes[512] = { 0 };
    receive(f, at_ms, bytes, record(bytes, 0, type, length));
}

static void write_record(struct fake *f, uint64_t at_ms, uint8_t type, uint16_t length)
{
    uint8_t bytes[512] = { 0 };
    write_bytes(f, at_ms, bytes, record(bytes, 0, type, length));
}

static size_t count_open(struct fake *f, uint64_t at_ms)
{
    struct fake open = { 0 };
    connections_begin_listing(f->all);
    emit(f, at_ms, SOCKET_LISTED, NULL, 0);
    connections_list_open(f->all, ms(at_ms), ms(at_ms), take, &open);
    return open.count;
}

static uint64_t count_omitted(struct fake *f, enum omission reason)
{
    return connections_take_omissions(f->all).by_reason[reason].count;
}

static void assert_last(const struct fake *f, size_t count, uint64_t arrived, uint64_t ended)
{
    assert_int_equal(f->count, count);
    assert_int_equal(f->last.arrived, ms(arrived));
    assert_int_equal(f->last.ended, ms(ended));
}

static void endpoints_fold_identifiers(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        { "/", "GET /" },
        { "/orders/17/items/?token=abc", "GET /orders/{id}/items/" },
        { "/api/v2/oauth2/getUserProfileByName", "GET /api/v2/oauth2/getUserProfileByName" },
        { "/a/f47ac10b-58cc-4372-a567-0e02b2c3d479/deadbeef/sku-7", "GET /a/{id}/{id}/{id}" },
        { "/u/ann@example.com/caf%C3%A9/\x1b[0m/aZxQbRtYwLpKmNcV", "GET /u/{id}/{id}/{id}/{id}" },
        { "/cart;jsessionid=abc/view#part", "GET /cart/view" },
        { "http://user:word@host/a?b=/c", "GET /a" },
        { "*", "GET" },
    };
    char name[ENDPOINT_NAME_SIZE], endless[1000];
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        endpoint_name(name, "GET", CASES[i][0], strlen(CASES[i][0]), false);
        assert_string_equal(name, CASES[i][1]);
    }
    endpoint_name(name, NULL, "/orders/secr", 12, true);
    assert_string_equal(name, "/orders/...");
    memset(endless, '/', sizeof endless);
    endpoint_name(name, "GET", endless, sizeof endless, false);
    assert_int_equal(strlen(name), ENDPOINT_NAME_SIZE - 1);
}

static void a_request_lasts_from_its_arrival_to_its_last_write(void **state)
{
    struct fake *f = *state;
    arrive(f, 10, strlen(GET));
    read_bytes(f, 40, GET, strlen(GET));
    WRITE(f, 41, "HTTP/1.1 100 Continue\r\n\r\n");
    RECEIVE(f, 50, "a body");
    WRITE(f, 60, "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\n");
    connections_expire(f->all, ms(8000));
    assert_int_equal(count_open(f, 8000), 1);
    WRITE(f, 9000, "body");
    assert_last(f, 1, 10, 9000);
    assert_int_equal(f->last.read, ms(40));
    assert_int_equal(f->last.reader, READER);
    assert_int_equal(f->last.writer, WRITER);
    assert_string_equal(f->last.endpoint, "GET /orders/{id}");
    assert_int_equal(count_open(f, 99000), 0);
}

static void late_and_skipped_events_change_no_count(void **state)
{
    struct fake *f = *state;
    RECEIVE(f, 10, GET);
    write_unseen(f, 12, strlen(OK));
    arrive(f, 13, strlen(GET));
    emit(f, 20, SOCKET_WROTE, OK, strlen(OK));
    assert_last(f, 1, 10, 12);

    read_bytes(f, 21, GET, strlen(GET));
    write_unseen(f, 22, strlen(OK));
    assert_int_equal(count_open(f, 500), 0);
    RECEIVE(f, 600, GET);
    assert_last(f, 2, 13, 22);
    WRITE(f, 601, OK);
    assert_last(f, 3, 600, 601);
}

static void lost_events_make_no_false_request(void **state)
{
    struct fake *f = *state;
    RECEIVE(f, 10, GET);
    f->state.lost = 5;
    f->state.read = f->state.received += 1000;
    write_unseen(f, 4000, 1000);
    WRITE(f, 5000, OK);
    assert_int_equal(f->count + count_open(f, 5500), 0);
    RECEIVE(f, 6000, GET);
    WRITE(f, 6001, OK);
    assert_last(f, 1, 6000, 6001);
}

static void a_half_close_is_not_giving_up(void **state)
{
    struct fake *f = *state;
    RECEIVE(f, 10, GET);
    emit(f, 10, SOCKET_PEER_CLOSED, NULL, 0);
    WRITE(f, 900, OK);
    assert_last(f, 1, 10, 900);

    connect_anew(f, 1000);
    RECEIVE(f, 1000, GET);
    emit(f, 2000, SOCKET_PEER_CLOSED, NULL, 0);
    assert_int_equal(count_open(f, 3000), 0);
    WRITE(f, 9000, OK);
    assert_int_equal(f->count, 1);
    assert_int_equal(count_omitted(f, OMIT_ABANDONED), 1);
}

static void a_ticket_and_alerts_are_no_part_of_a_tls_request(void **state)
{
    struct fake *f = *state;
    uint8_t flight[512] = { 0 };
    receive_record(f, 1, 22, 300);
    write_record(f, 5, 22, 400);
    size_t size = record(flight, record(flight, record(flight, 0, 20, 1), 23, 69), 23, 100);
    receive(f, 10, flight, size);
    write_record(f, 11, 23, 200);
    connections_expire(f->all, ms(4000));
    write_record(f, 5000, 23, 150);
    write_record(f, 6000, 23, 35);
    emit(f, 6000, SOCKET_CLOSED, NULL, 0);
    assert_last(f, 1, 10, 5000);
}

static void shake_hands(struct fake *f, uint64_t at_ms)
{
    connect_anew(f, at_ms);
    receive_record(f, at_ms, 22, 300);
    write_record(f, at_ms + 1, 22, 400);
    receive_record(f, at_ms + 2, 20, 1);
    receive_record(f, at_ms + 2, 23, 69);
}

static void a_ticket_is_known_by_its_size(void **state)
{
    struct fake *f = *state;
    shake_hands(f, 0);
    write_record(f, 3, 23, 200);

    shake_hands(f, 10);
    receive_record(f, 13, 23, 100);
    write_record(f, 14, 23, 201);
    connections_expire(f->all, ms(60000));
    assert_int_equal(count_open(f, 60000), 1);

    shake_hands(f, 70000);
    receive_record(f, 70003, 23, 100);
    write_record(f, 70004, 23, 400);
    connections_expire(f->all, ms(73000));
    assert_int_equal(count_open(f, 73000), 0);
    assert_last(f, 1, 70003, 70004);
}

static void a_false_start_begins_a_request(void **state)
{
    struct fake *f = *state;
    uint8_t flight[512] = { 0 };
    receive_record(f, 1, 22, 300);
    write_record(f, 5, 22, 400);
    size_t size = record(flight, record(flight, record(flight, 0, 22, 37), 20, 1), 22, 40);
    receive(f, 10, flight, record(flight, size, 23, 100));
    write_record(f, 11, 20, 1);
    assert_int_equal(count_open(f, 200), 1);
    write_record(f, 300, 23, 150);
    receive_record(f, 400, 21, 26);
    write_record(f, 401, 21, 26);
    emit(f, 401, SOCKET_CLOSED, NULL, 0);
    assert_last(f, 1, 10, 300);
}

static void http2_under_tls_is_left_out(void **state)
{
    struct fake *f = *state;
    receive_record(f, 10, 23, 26);
    assert_int_equal(count_open(f, 9000), 0);
    assert_int_equal(count_omitted(f, OMIT_HTTP2), 1);
    assert_true(f->muted);
}

static void a_stream_under_tls_is_left_out(void **state)
{
    struct fake *f = *state;
    receive_record(f, 10, 23, 100);
    for (uint64_t time = 11; time < 9000; time += 500)
        write_record(f, time, 23, 60);
    emit(f, 9000, SOCKET_CLOSED, NULL, 0);
    assert_int_equal(f->count, 0);
    assert_int_equal(count_omitted(f, OMIT_STREAM), 1);
}

static void heartbeats_are_no_requests(void **state)
{
    struct fake *f = *state;
    for (uint64_t time = 0; time < 60000; time += 10000) {
        RECEIVE(f, time, "\0\0\0\1\n");
        assert_int_equal(count_open(f, time + 2000), 0);
        WRITE(f, time + 3000, "\0\0\0\1\n");
    }
    connections_expire(f->all, UINT64_MAX);
    assert_int_equal(f->count, 0);
}

static void a_notification_does_not_prolong_a_reply(void **state)
{
    struct fake *f = *state;
    RECEIVE(f, 10, BINARY);
    WRITE(f, 11, BINARY);
    WRITE(f, 800, BINARY);
    RECEIVE(f, 900, BINARY);
    assert_last(f, 1, 10, 11);
}

static void acknowledged_pushes_are_no_slow_requests(void **state)
{
    struct fake *f = *state;
    for (uint64_t time = 0; time < 60000; time += 500) {
        WRITE(f, time, BINARY);
        RECEIVE(f, time + 1, BINARY);
    }
    assert_int_equal(f->count + count_open(f, 61000), 0);
}

static void only_the_jvms_own_backlog_is_open(void **state)
{
    struct fake *f = *state;
    for (int i = 0; i < 5; i++) {
        connect_anew(f, 10);
        arrive(f, 10, 100);
    }
    struct fake open = { 0 };
    connections_begin_listing(f->all);
    emit(f, 500, SOCKET_LISTENER, NULL, 2);
    connections_list_open(f->all, ms(500), ms(500), take, &open);
    assert_int_equal(open.count, 2);
}

static void connections_are_bounded(void **state)
{
    struct fake *f = *state;
    for (size_t i = 1; i < MAX_CONNECTIONS + 3; i++)
        connect_anew(f, 0);
    assert_int_equal(count_omitted(f, OMIT_TOO_MANY), 3);
}

static void check_order(void *fake, const struct socket_request *r)
{
    assert_true(r->arrived <= r->read && r->read <= r->ended);
    assert_true(strlen(r->endpoint) < ENDPOINT_NAME_SIZE);
    take(fake, r);
}

static void any_traffic_gives_sound_requests(void **state)
{
    struct fake *f = *state;
    connections_free(f->all);
    f->all = connections_new(&(struct connections_config){ true, check_order, mute, f });
    connections_start(f->all, ms(0));
    static const char STARTS[][48] = {
        GET, OK, BINARY, "\x16\3\3\0\x10", "\x17\3\3\0\x35", "\x14\3\3\0\1"
    };
    uint64_t random = 1;
    for (uint64_t time = 0; time < 200000; time++) {
        random = hash_mix(random, time);
        uint8_t data[48];
        memcpy(data, STARTS[(random >> 8) % ARRAY_SIZE(STARTS)], sizeof data);
        data[(random >> 16) % sizeof data] = (uint8_t)(random >> 24);
        size_t size = 1 + (random >> 32) % sizeof data;
        if (random % 16 == 0) {
            emit(f, time, SOCKET_CLOSED, NULL, 0);
            connect_anew(f, time);
        } else if (random % 2) {
            receive(f, time, data, size);
        } else {
            write_bytes(f, time, data, size);
        }
    }
    assert_true(f->count > 1000);
}

static void a_flood_is_counted_exactly_and_its_slowest_are_kept(void **state)
{
    (void)state;
    enum {
        COUNT = 200000,
        SLOW_EVERY = 200
    };
    struct rig *r = rig_new();
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t ended = at(r, 100) + i * 20 * NS_PER_US;
        uint64_t duration =
            i % SLOW_EVERY ? NS_PER_US + hash_mix(1, i) % NS_PER_MS : 50 * NS_PER_MS;
        ingest_take_request(r->ingest, &(struct socket_request){ .arrived = ended - duration,
                                                                 .read = ended,
                                                                 .ended = ended,
                                                                 .reader = READER,
                                                                 .port = PORT });
    }
    const struct profile *p = ingest_chunk(r->ingest);
    const struct served_set *set = &p->served[SERVED_SOCKET];
    assert_string_equal(profile_text(p, set->endpoints.items[0].name), "port 8080");
    assert_int_equal(set->endpoints.items[0].count, COUNT);
    uint64_t weight = 0, slow = 0;
    for (size_t i = 0; i < set->kept.count; i++) {
        weight += set->kept.items[i].weight;
        slow += set->kept.items[i].duration == 50 * NS_PER_MS && set->kept.items[i].weight == 1;
    }
    assert_int_equal(slow, COUNT / SLOW_EVERY);
    assert_in_range(weight, COUNT * 0.9, COUNT * 1.1);
    assert_true(set->kept.count < COUNT / 5);
    assert_int_equal(thread_at(p, set->kept.items[0].reader)->tid, READER);
    assert_int_equal(set->kept.items[0].unread_ns, set->kept.items[0].duration);
    rig_free(r);
}

static void the_oldest_open_requests_are_listed(void **state)
{
    (void)state;
    static struct socket_request open[MAX_LISTED_OPEN + 100];
    struct rig *r = rig_new();
    for (size_t i = 0; i < ARRAY_SIZE(open); i++)
        open[i] = (struct socket_request){ .arrived = at(r, 9000 - i), .port = PORT };
    ingest_take_open_requests(r->ingest, at(r, 10000), open, ARRAY_SIZE(open));
    const struct served_set *set = &ingest_chunk(r->ingest)->served[SERVED_SOCKET];
    assert_int_equal(set->open_count, ARRAY_SIZE(open));
    assert_int_equal(set->open.count, MAX_LISTED_OPEN);
    assert_int_equal(set->open.items[0].duration, (999 + ARRAY_SIZE(open)) * NS_PER_MS);
    rig_free(r);
}

#define WITH_FAKE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_fold_identifiers),
        WITH_FAKE(a_request_lasts_from_its_arrival_to_its_last_write),
        WITH_FAKE(late_and_skipped_events_change_no_count),
        WITH_FAKE(lost_events_make_no_false_request),
        WITH_FAKE(a_half_close_is_not_giving_up),
        WITH_FAKE(a_ticket_and_alerts_are_no_part_of_a_tls_request),
        WITH_FAKE(a_ticket_is_known_by_its_size),
        WITH_FAKE(a_false_start_begins_a_request),
        WITH_FAKE(http2_under_tls_is_left_out),
        WITH_FAKE(a_stream_under_tls_is_left_out),
        WITH_FAKE(heartbeats_are_no_requests),
        WITH_FAKE(a_notification_does_not_prolong_a_reply),
        WITH_FAKE(acknowledged_pushes_are_no_slow_requests),
        WITH_FAKE(only_the_jvms_own_backlog_is_open),
        WITH_FAKE(connections_are_bounded),
        WITH_FAKE(any_traffic_gives_sound_requests),
        cmocka_unit_test(a_flood_is_counted_exactly_and_its_slowest_are_kept),
        cmocka_unit_test(the_oldest_open_requests_are_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
