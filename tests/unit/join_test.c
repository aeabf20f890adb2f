/* The join, fed by hand: no record may get another's stack, and no time may be counted twice. */
#include "recorder/ingest/code_map.h"
#include "recorder/ingest/join.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    TID = 7,
    SP = 0x7000000,
    PC = 0x1000
};

struct rig {
    struct plan plan;
    struct stream_hello hello;
    struct profile *p;
    struct join *join;
    uint64_t start;
    char name[32];
};

static const char *name_native(void *rig, uint64_t address, const char **library, bool *is_cpp)
{
    char *name = ((struct rig *)rig)->name;
    (void)snprintf(name, sizeof((struct rig *)rig)->name, "f%x", (unsigned)address);
    *library = "lib";
    *is_cpp = false;
    return name;
}

static int set_up(void **state)
{
    static const struct settings config = { .depth = 2048 };
    struct rig *r = *state = calloc(1, sizeof *r);
    r->plan = (struct plan){ .sources = { { "cpu", true, ENGINE_BPF, { .period = NS_PER_MS } } },
                             .source_count = 1,
                             .order = { EVENT_CPU, EVENT_WALL, EVENT_OFFCPU },
                             .order_count = 3,
                             .wall_ns = 20 * NS_PER_MS,
                             .offcpu_ns = NS_PER_MS };
    r->p = profile_new();
    r->join = join_new(
        &(struct join_setup){
            &r->plan, &config, &r->hello, { r, name_native, NULL }, 0, NULL, NULL },
        r->p);
    r->start = monotonic_ns();
    struct stream_moment ready = { .time = r->start };
    return join_take_record(r->join, STREAM_READY, &ready, sizeof ready) ? 0 : -1;
}

static int tear_down(void **state)
{
    struct rig *r = *state;
    join_free(r->join);
    profile_free(r->p);
    free(r);
    return 0;
}

static uint64_t at(const struct rig *r, uint64_t ms)
{
    return r->start + ms * NS_PER_MS;
}

static void send_stack(struct rig *r, struct stream_stack *stack, uint64_t frame)
{
    uint64_t buffer[sizeof *stack / 8 + 1];
    stack->tid = TID;
    stack->frame_count = 1;
    stack->asgct = STACK_ASGCT_FINE;
    memcpy(buffer, stack, sizeof *stack);
    buffer[ARRAY_SIZE(buffer) - 1] = frame;
    assert_true(join_take_record(r->join, STREAM_STACK, buffer, sizeof buffer));
}

static void send_tick(struct rig *r, uint64_t ms, uint64_t pc)
{
    join_take_kernel(r->join,
                     &(struct kernel_record){
                         .time = at(r, ms), .weight = NS_PER_MS, .user = { pc, SP }, .tid = TID });
}

static const char *root_of(const struct profile *p, enum event_kind kind, size_t event)
{
    const struct track *track = profile_find_track(p, kind);
    assert_true(event < track->events.count);
    stack_id stack = track->events.items[event].stack;
    while (stack_parent(p, stack))
        stack = stack_parent(p, stack);
    return profile_text(p, stack_leaf(p, stack)->name);
}

static uint64_t weight_of(const struct profile *p, enum event_kind kind)
{
    const struct track *track = profile_find_track(p, kind);
    uint64_t sum = 0;
    for (size_t i = 0; i < track->events.count; i++)
        sum += track->events.items[i].weight;
    return sum;
}

static void one_stack_answers_records_from_the_same_place(void **state)
{
    struct rig *r = *state;
    send_tick(r, 1, PC + 64);
    send_tick(r, 2, PC);
    send_tick(r, 3, PC);
    send_tick(r, 5, PC);
    send_stack(r, &(struct stream_stack){ .time = at(r, 4), .pc = PC, .sp = SP }, 0xa);
    assert_string_equal(root_of(r->p, EVENT_CPU, 0), "[lost]");
    assert_string_equal(root_of(r->p, EVENT_CPU, 1), "fa");
    assert_string_equal(root_of(r->p, EVENT_CPU, 2), "fa");
    assert_int_equal(join_unanswered(r->join), 1);

    join_sync(r->join, at(r, 6), true);
    assert_int_equal(profile_find_track(r->p, EVENT_CPU)->accounting.lost[LOSS_NO_STACK], 2);
    assert_int_equal(weight_of(r->p, EVENT_CPU), 4 * NS_PER_MS);
}

static void a_record_whose_stack_was_dropped_does_not_get_the_next(void **state)
{
    struct rig *r = *state;
    send_tick(r, 1, PC);
    send_tick(r, 3, PC);
    send_stack(
        r, &(struct stream_stack){ .time = at(r, 4), .last_drop = at(r, 2), .pc = PC, .sp = SP },
        0xb);
    assert_string_equal(root_of(r->p, EVENT_CPU, 0), "[lost]");
    assert_string_equal(root_of(r->p, EVENT_CPU, 1), "fb");
    assert_int_equal(profile_find_track(r->p, EVENT_CPU)->accounting.lost[LOSS_AGENT_FULL], 1);
}

static void nor_does_one_whose_signal_was_passed_over(void **state)
{
    struct rig *r = *state;
    send_tick(r, 1, PC);
    send_stack(
        r,
        &(struct stream_stack){ .time = at(r, 4), .skipped_ns_ago = NS_PER_MS, .pc = PC, .sp = SP },
        0xb);
    assert_string_equal(root_of(r->p, EVENT_CPU, 0), "[lost]");
    assert_int_equal(profile_find_track(r->p, EVENT_CPU)->accounting.lost[LOSS_AGENT_BUSY], 1);
}

static void a_wait_across_a_rotation_is_counted_once(void **state)
{
    struct rig *r = *state;
    struct stream_stack asleep = { .time = at(r, 0), .pc = PC, .sp = SP, .purpose = STACK_PARKED };
    send_stack(r, &asleep, 0xc);
    asleep.time = at(r, 90);
    asleep.purpose = STACK_SNAPSHOT;
    send_stack(r, &asleep, 0xc);
    struct kernel_record wait = { .time = at(r, 100),
                                  .since = at(r, 10),
                                  .weight = 90 * NS_PER_MS,
                                  .user = { PC, SP },
                                  .tid = TID,
                                  .kind = KERNEL_BLOCKED,
                                  .flags = KERNEL_OPEN };
    join_take_kernel(r->join, &wait);
    join_sync(r->join, at(r, 100), false);
    struct profile *first = r->p;
    join_rotate(r->join, r->p = profile_new());
    assert_int_equal(weight_of(first, EVENT_OFFCPU), 90 * NS_PER_MS);
    assert_int_equal(weight_of(first, EVENT_WALL), 100 * NS_PER_MS);
    assert_int_equal(r->p->start, first->end);
    profile_free(first);

    wait.time = at(r, 130);
    wait.weight = 120 * NS_PER_MS;
    wait.flags = 0;
    join_take_kernel(r->join, &wait);
    send_stack(r, &(struct stream_stack){ .time = at(r, 131), .pc = PC, .sp = SP }, 0xc);
    join_sync(r->join, at(r, 140), true);
    assert_int_equal(weight_of(r->p, EVENT_OFFCPU), 30 * NS_PER_MS);
    assert_int_equal(weight_of(r->p, EVENT_WALL), 40 * NS_PER_MS);
    assert_string_equal(root_of(r->p, EVENT_WALL, 0), "fc");
}

static void our_own_thread_has_no_wall_time_even_if_it_is_named_late(void **state)
{
    struct rig *r = *state;
    struct stream_moment running = { .time = at(r, 0), .tid = TID };
    struct stream_thread ours = { .tid = TID, .is_agent = true };
    assert_true(join_take_record(r->join, STREAM_RUNNING, &running, sizeof running));
    assert_true(join_take_record(r->join, STREAM_THREAD, &ours, sizeof ours));
    join_sync(r->join, at(r, 100), true);
    assert_int_equal(weight_of(r->p, EVENT_WALL), 0);
}

static void send_pause(struct rig *r, uint64_t time, uint64_t ms)
{
    struct stream_gc_pause pause = { time, ms * NS_PER_MS };
    assert_true(join_take_record(r->join, STREAM_GC_PAUSE, &pause, sizeof pause));
}

static void a_pause_at_either_end_counts_for_its_part(void **state)
{
    struct rig *r = *state;
    send_pause(r, r->start - 30 * NS_PER_MS, 40);
    send_pause(r, at(r, 20), 5);
    join_end_at(r->join, at(r, 100));
    struct stream_totals totals = { .time = at(r, 101),
                                    .has_safepoints = true,
                                    .safepoint_ns = 7 * NS_PER_MS };
    assert_true(join_take_record(r->join, STREAM_TOTALS, &totals, sizeof totals));
    send_pause(r, at(r, 70), 200);
    send_pause(r, at(r, 300), 5);
    join_sync(r->join, at(r, 100), true);

    assert_int_equal(r->p->pauses.count, 3);
    assert_int_equal(r->p->pauses.items[0].time, r->p->start);
    assert_int_equal(r->p->pauses.items[0].duration, 10 * NS_PER_MS);
    assert_int_equal(r->p->pauses.items[2].duration, 30 * NS_PER_MS);
    assert_int_equal(r->p->safepoints.other_ns, 2 * NS_PER_MS);
}

static void malformed_records_are_refused(void **state)
{
    struct rig *r = *state;
    struct stream_stack stack = { .frame_count = 1 };
    struct stream_method method = { .class_size = 1 };
    assert_false(join_take_record(r->join, STREAM_STACK, &stack, sizeof stack));
    assert_false(join_take_record(r->join, STREAM_METHOD, &method, sizeof method));
    static const uint64_t site[sizeof(struct stream_site) / 8 + STREAM_MAX_INLINED + 1];
    assert_false(join_take_record(r->join, STREAM_SITE, site, sizeof site));
    assert_true(join_take_record(r->join, STREAM_SITE, site, sizeof site - 8));
    static uint64_t deep[sizeof stack / 8 + 300];
    ((struct stream_stack *)deep)->frame_count = 300;
    for (size_t i = sizeof stack / 8; i < ARRAY_SIZE(deep); i++)
        deep[i] = stream_frame(STREAM_FRAME_SITE, 0);
    assert_false(join_take_record(r->join, STREAM_STACK, deep, sizeof deep));
    assert_false(join_take_record(r->join, STREAM_TOTALS, &stack, 8));
    assert_false(join_take_record(r->join, STREAM_START, &stack, sizeof stack));
}

static void add_method(struct code_map *map, uint64_t id)
{
    /* Line 10 at index 0, in the long form; 11 at 4; and 9 at 300. */
    static const char text[] = "Cm()V\xff\x00\x14\x21\xff\xd0\x06\x03\x00";
    uint64_t buffer[8];
    struct stream_method *record = (void *)buffer;
    *record = (struct stream_method){
        .id = id, .class_size = 1, .name_size = 1, .signature_size = 3, .lines_size = 9
    };
    memcpy(record->text, text, sizeof text);
    assert_int_equal(code_map_add_method(map, record, sizeof *record + sizeof text - 1), 0);
}

static void the_code_map_gives_lines_and_stays_bounded(void **state)
{
    (void)state;
    struct code_map *map = code_map_new(17);
    add_method(map, 1);
    const struct java_method *method = code_map_method(map, 1);
    assert_string_equal(method->signature, "()V");
    assert_int_equal(code_map_line(map, method, 3), 10);
    assert_int_equal(code_map_line(map, method, 299), 11);
    assert_int_equal(code_map_line(map, method, 300), 9);

    code_map_forget(map);
    add_method(map, 2);
    assert_non_null(code_map_method(map, 1));
    code_map_forget(map);
    assert_null(code_map_method(map, 1));
    assert_non_null(code_map_method(map, 2));
    code_map_free(map);
}

static void a_site_may_turn_out_to_be_precise(void **state)
{
    (void)state;
    struct code_map *map = code_map_new(17);
    uint64_t buffer[sizeof(struct stream_site) / 8 + 1] = { 0 };
    for (int coarse = 1; coarse >= 0; coarse--) {
        memcpy(buffer, &(struct stream_site){ .id = 5, .coarse = coarse },
               sizeof(struct stream_site));
        assert_int_equal(code_map_add_site(map, buffer, sizeof buffer), 0);
        assert_int_equal(code_map_site(map, 5)->coarse, coarse);
    }
    code_map_free(map);
}

static void add_stub(struct code_map *map, uint64_t start, uint64_t size, const char *name)
{
    uint64_t buffer[8] = { start, size };
    memcpy(buffer + 2, name, strlen(name) + 1);
    assert_int_equal(code_map_add_stub(map, buffer, sizeof(struct stream_stub) + strlen(name)), 0);
}

static void the_innermost_and_newest_stub_is_named(void **state)
{
    (void)state;
    struct code_map *map = code_map_new(17);
    add_stub(map, 100, 10, "old");
    add_stub(map, 0, 1000, "blob");
    assert_string_equal(code_map_stub(map, 105), "old");
    add_stub(map, 104, 20, "new");
    assert_string_equal(code_map_stub(map, 105), "new");
    assert_string_equal(code_map_stub(map, 500), "blob");
    assert_null(code_map_stub(map, 1000));
    code_map_free(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_stack_answers_records_from_the_same_place, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_record_whose_stack_was_dropped_does_not_get_the_next,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(nor_does_one_whose_signal_was_passed_over, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_wait_across_a_rotation_is_counted_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(our_own_thread_has_no_wall_time_even_if_it_is_named_late,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pause_at_either_end_counts_for_its_part, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(malformed_records_are_refused, set_up, tear_down),
        cmocka_unit_test(the_code_map_gives_lines_and_stays_bounded),
        cmocka_unit_test(a_site_may_turn_out_to_be_precise),
        cmocka_unit_test(the_innermost_and_newest_stub_is_named),
    };
    return cmocka_run_group_tests_name("join", tests, NULL, NULL);
}
