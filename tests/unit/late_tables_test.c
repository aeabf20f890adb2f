/* A machine too slow to build unwind tables at once. This is linked with --wrap. */
#include "recorder/session/libraries.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "native/elf/modules.h"

static uint64_t slow_id = UINT64_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
int __wrap_module_unwind_table(struct module_map *map, const struct module *module)
{
    (void)map;
    if (strncmp(module->name, "libc.so", strlen("libc.so")) != 0)
        return -ENOEXEC;
    slow_id = module->id;
    return -ETIMEDOUT;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void a_slow_table_reaches_the_agent_late(void **state)
{
    (void)state;
    static struct agent_link recorder;
    static struct agent_link agent;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    recorder.fd = ends[0];
    agent.fd = ends[1];
    struct error err;
    struct process self;
    struct libraries *libraries;
    assert_int_equal(process_open(getpid(), &self, &err), 0);
    assert_int_equal(libraries_new(&self, &recorder, &libraries, &err), 0);

    /* The agent uses a table from the next list of modules on. */
    bool has_table = false;
    bool in_use = false;
    for (uint64_t deadline = monotonic_ns() + 100 * NS_PER_S; !in_use;) {
        assert_true(monotonic_ns() < deadline);
        (void)libraries_update(libraries);
        (void)agent_link_fill(&agent, 10);
        for (struct link_record record; agent_link_next(&agent, &record) == 1;) {
            has_table |= record.type == STREAM_TABLE && *(const uint64_t *)record.body == slow_id;
            in_use |= has_table && record.type == STREAM_MODULES;
        }
    }
    struct profile *profile = profile_new();
    libraries_report(libraries, profile);
    assert_int_equal(profile->warnings.count, 1);
    assert_non_null(strstr(profile_text(profile, profile->warnings.items[0]), "libc.so"));

    profile_free(profile);
    libraries_free(libraries);
    process_close(&self);
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_table_reaches_the_agent_late),
    };
    return cmocka_run_group_tests_name("late_tables", tests, NULL, NULL);
}
