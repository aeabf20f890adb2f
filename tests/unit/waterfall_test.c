#include "analysis/request_shares.h"
#include "analysis/waterfall.h"
#include "tests/unit/served_scene.h"

#define QUERIES "a/Shop.order;a/Db.query;java/net/Socket.read;recv"
#define TRACKS "a/Shop.track;java/lang/Thread.sleep"
#define EXPORTS "a/Shop.export;java/lang/Thread.sleep"
#define JOINS "a/Shop.order;java/util/concurrent/FutureTask.get"
#define UNMOUNTS                                                                                   \
    "a/Shop.order;java/lang/Thread.sleep;java/lang/VirtualThread.parkNanos;"                       \
    "java/lang/VirtualThread.yieldContinuation"

static const struct request_split *split_of(const struct scene *s, size_t request)
{
    return &s->a->served.splits[SERVED_PROBE][request];
}

static const struct waterfall_row *row_of(const struct scene *s, size_t index)
{
    assert_true(index < split_of(s, 0)->row_count);
    return &s->a->served.waterfalls->rows.items[split_of(s, 0)->first_row + index];
}

static void assert_row(const struct waterfall_row *row, enum step_kind kind, thread_id thread,
                       double from, double to)
{
    assert_int_equal(row->kind, kind);
    assert_int_equal(row->thread, thread);
    assert_int_equal(row->time.from, AT(from));
    assert_int_equal(row->time.to, AT(to));
}

/* A part that is one stretch of time. */
static const struct waterfall_part *assert_part(const struct scene *s, size_t row, size_t index,
                                                enum cause cause, double from, double to)
{
    const struct waterfalls *all = s->a->served.waterfalls;
    assert_true(index < row_of(s, row)->part_count);
    const struct waterfall_part *part = &all->parts.items[row_of(s, row)->first_part + index];
    assert_int_equal(part->cause, cause);
    assert_int_equal(part->ns, MS(to - from));
    assert_int_equal(part->bar_count, 1);
    assert_int_equal(all->bars.items[part->first_bar].from, AT(from));
    assert_int_equal(all->bars.items[part->first_bar].to, AT(to));
    return part;
}

static void assert_parts_add_up(const struct scene *s)
{
    uint64_t ns[REQUEST_CAUSE_COUNT] = { 0 };
    for (size_t i = 0; i < split_of(s, 0)->row_count; i++) {
        const struct waterfall_row *row = row_of(s, i);
        const struct waterfall_part *parts = s->a->served.waterfalls->parts.items + row->first_part;
        for (size_t j = 0; !row->aside && j < row->part_count; j++)
            ns[parts[j].cause] += parts[j].ns;
    }
    assert_memory_equal(ns, split_of(s, 0)->ns, sizeof ns);
}

static void a_fan_out_has_its_queue_its_slow_leg_and_one_aside(void **state)
{
    struct scene *s = *state;
    thread_id web = scene_thread(s, "web");
    thread_id slow = scene_thread(s, "slow");
    thread_id side = scene_thread(s, "side");
    by_probe(s, 100, 400, web, web);
    leg(s, 0, 100, web, 100, 400);
    leg(s, web, 110, slow, 200, 390);
    leg(s, web, 111, side, 111, 150);
    waits(s, web, 115, 390, ACTIVITY_PARK, JOINS)->waker = slow;
    waits(s, slow, 50, 200, ACTIVITY_SLEEP, EXPORTS);
    waits(s, side, 112, 149, ACTIVITY_SLEEP, TRACKS);
    string_id peer = profile_string(s->p, "10.0.0.5:5432");
    waits(s, slow, 210, 380, ACTIVITY_NETWORK, QUERIES)->attributes =
        profile_attributes(s->p, (struct attributes){ { [ATTRIBUTE_PEER] = peer } });
    scene_pause(s, 392, 5);
    scene_analyse(s);

    assert_row(row_of(s, 0), STEP_RUN, web, 100, 110);
    assert_row(row_of(s, 1), STEP_QUEUED, slow, 110, 200);
    assert_row(row_of(s, 2), STEP_RUN, side, 111, 150);
    assert_row(row_of(s, 3), STEP_RUN, slow, 200, 390);
    assert_row(row_of(s, 4), STEP_RUN, web, 390, 400);
    assert_true(row_of(s, 5)->is_stop);
    assert_part(s, 5, 0, CAUSE_GC, 392, 397);
    assert_true(row_of(s, 2)->aside && !row_of(s, 3)->aside);
    assert_int_equal(row_of(s, 1)->reason, QUEUE_EXECUTOR);
    assert_int_equal(row_of(s, 3)->joined_in, scene_stack(s, JOINS));
    assert_int_equal(assert_part(s, 3, 0, CAUSE_IO, 210, 380)->subject, peer);
    assert_part(s, 2, 0, CAUSE_SLEEP, 112, 149);
    const struct waterfall_part *queue = assert_part(s, 1, 0, CAUSE_QUEUE, 110, 200);
    assert_int_equal(queue->behind_count, 1);
    const struct waterfall_part *ahead = &s->a->served.waterfalls->parts.items[queue->first_behind];
    assert_int_equal(ahead->relation, RELATION_AHEAD);
    assert_int_equal(ahead->stack, scene_stack(s, EXPORTS));
    assert_parts_add_up(s);
}

static void an_unmount_ends_in_a_wait_for_a_carrier(void **state)
{
    struct scene *s = *state;
    thread_id carrier = scene_thread(s, "carrier");
    by_probe(s, 100, 400, carrier, carrier);
    leg(s, 0, 100, carrier, 100, 400)->virtual_thread = 7;
    waits(s, carrier, 120, 390, ACTIVITY_SLEEP, EXPORTS);
    profile_add_unmount(s->p, &(struct unmount){ .time = AT(110),
                                                 .duration = MS(280),
                                                 .virtual_thread = 7,
                                                 .left = carrier,
                                                 .resumed = carrier,
                                                 .stack = scene_stack(s, UNMOUNTS),
                                                 .runnable_at = AT(160) });
    scene_analyse(s);
    assert_int_equal(row_of(s, 0)->virtual_thread, 7);
    assert_part(s, 0, 0, CAUSE_QUEUE, 160, 390);
    assert_part(s, 0, 1, CAUSE_SLEEP, 110, 160);
    assert_parts_add_up(s);
}

static void a_safepoint_has_a_row_for_reaching_it_and_one_for_its_work(void **state)
{
    struct scene *s = *state;
    thread_id t = scene_thread(s, "worker");
    by_probe(s, 100, 400, t, t);
    waits(s, t, 110, 390, ACTIVITY_NETWORK, QUERIES);
    struct safepoint safepoint = { .time = AT(200),
                                   .duration = MS(100),
                                   .sync_ns = MS(70),
                                   .operation = profile_string(s->p, "ThreadDump") };
    assert_true(ARRAY_PUSH(s->p->safepoint_events, safepoint));
    const struct stops *stops = &scene_analyse(s)->stops;
    assert_int_equal(stop_at(stops, assert_part(s, 1, 0, CAUSE_SAFEPOINT, 200, 270)->stop)->kind,
                     STOP_SYNC);
    assert_int_equal(
        stop_at(stops, assert_part(s, 2, 0, CAUSE_SAFEPOINT, 270, 300)->stop)->operation,
        safepoint.operation);
    assert_parts_add_up(s);
}

static void a_write_and_an_fsync_in_one_method_are_two_parts(void **state)
{
    struct scene *s = *state;
    thread_id t = scene_thread(s, "worker");
    by_probe(s, 100, 400, t, t);
    waits(s, t, 100, 200, ACTIVITY_DISK, "a/Log.add;java/io/FileOutputStream.write");
    waits(s, t, 200, 400, ACTIVITY_DISK, "a/Log.add;java/io/FileDescriptor.sync");
    scene_analyse(s);
    assert_part(s, 0, 0, CAUSE_IO, 200, 400);
    assert_part(s, 0, 1, CAUSE_IO, 100, 200);
}

static void only_the_slowest_have_one_and_those_of_each_endpoint(void **state)
{
    enum {
        MANY = 20000
    };
    struct scene *s = *state;
    thread_id t = scene_thread(s, "worker");
    for (int i = 0; i < MANY; i++)
        by_probe(s, 4 * i, 4 * i + 1 + 1e-4 * i, t, t);
    struct request *rare = keep(s, SERVED_PROBE, "GET /rare", 90000, 90000.5);
    rare->reader = rare->writer = t;
    scene_analyse(s);
    assert_int_equal(split_of(s, 0)->row_count, 0);
    assert_int_equal(split_of(s, MANY - 1)->row_count, 1);
    assert_int_equal(split_of(s, MANY)->row_count, 1);
}

static void the_requests_shares_add_up_to_each_culprit(void **state)
{
    struct scene *s = *state;
    s->options.slow.ns = MS(50);
    thread_id t = scene_thread(s, "worker");
    for (int i = 0; i < 3; i++) {
        by_probe(s, 1000 * i, 1000 * i + 200, t, t);
        waits(s, t, 1000 * i, 1000 * i + 197, i ? ACTIVITY_NETWORK : ACTIVITY_SLEEP,
              i ? QUERIES : EXPORTS);
        waits(s, t, 1000 * i + 197, 1000 * i + 198, ACTIVITY_SLEEP, TRACKS);
    }
    s->p->served[SERVED_PROBE].kept.items[2].weight = 2;
    const struct served_report *served = &scene_analyse(s)->served;
    assert_int_equal(served->culprits.list.count, 4);
    for (size_t i = 0; i < served->culprits.list.count; i++) {
        const struct culprit *culprit = &served->culprits.list.items[i];
        uint64_t ns = 0;
        for (size_t request = 0; request < 3; request++)
            ns += request_share_of(served, split_of(s, request), s->a->facts, culprit);
        assert_int_equal(ns, culprit->ns);
    }
    assert_int_equal(
        request_share_of(served, split_of(s, 0), s->a->facts, served->culprits.list.items), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_fan_out_has_its_queue_its_slow_leg_and_one_aside),
        SCENE_TEST(an_unmount_ends_in_a_wait_for_a_carrier),
        SCENE_TEST(a_safepoint_has_a_row_for_reaching_it_and_one_for_its_work),
        SCENE_TEST(a_write_and_an_fsync_in_one_method_are_two_parts),
        SCENE_TEST(only_the_slowest_have_one_and_those_of_each_endpoint),
        SCENE_TEST(the_requests_shares_add_up_to_each_culprit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
