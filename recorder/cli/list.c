/* everytick list [PID]: the events that can be recorded here, and the running JVMs. */
#include "common/text/wrap.h"
#include "native/process/process_files.h"
#include "profile/amount.h"
#include "recorder/cli/commands.h"
#include "recorder/cli/target.h"
#include "recorder/session/plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONG_PERF_NAME = 24
};

static int plan_for(enum event_kind kind, const char *name, struct plan *plan, struct error *err)
{
    struct options options;
    options_init(&options);
    options.events[options.event_count++].kind = kind;
    (void)snprintf(options.events[0].name, EVENT_NAME_SIZE, "%s", name);
    return plan_make(&options, NULL, plan, err);
}

static void print_event(const char *name, struct amount interval, const char *meaning)
{
    printf("  %-8s%10s  %s\n", name, interval.text, meaning);
}

/* `jvm` may be NULL. */
static void print_own_events(const struct process *jvm)
{
    struct plan plan;
    struct error err;
    printf("Events, with their default intervals:\n");
    if (plan_for(EVENT_CPU, "cpu", &plan, &err) == 0) {
        error_say(&err, 0, "time on a CPU, by the %s engine", engine_name(plan.sources[0].engine));
        print_event("cpu", amount(plan.sources[0].event.period, UNIT_NS), err.message);
    }
    if (plan_for(EVENT_WALL, "wall", &plan, &err) == 0)
        print_event("wall", amount(plan.wall_ns, UNIT_NS), "every thread, running or waiting");
    bool has_offcpu = plan_for(EVENT_OFFCPU, "offcpu", &plan, &err) == 0;
    if (has_offcpu)
        print_event("offcpu", amount(plan.offcpu_ns, UNIT_NS),
                    "exact waits, their causes, and who ended them");
    bool has_alloc = !jvm || !target_is_jdk8(jvm);
    if (has_alloc && plan_for(EVENT_ALLOC, "alloc", &plan, &err) == 0)
        print_event("alloc", amount(plan.alloc_bytes, UNIT_BYTES),
                    "allocations on the Java heap (JDK 11 and later)");
    if (plan_for(EVENT_LOCK, "lock", &plan, &err) == 0)
        print_event("lock", amount(plan.lock_ns, UNIT_NS),
                    "waits for monitors and java.util.concurrent locks");
    print_event("all", (struct amount){ "" }, "the best set of these that is allowed here");
    if (!has_offcpu)
        printf("  (no offcpu here; 'everytick doctor' says why)\n");
    if (!has_alloc)
        printf("  (no alloc: this JVM is JDK 8)\n");
}

static void print_perf_events(void)
{
    struct error refused = { "" };
    printf("\nEvents from perf, with their default intervals:\n");
    for (size_t i = 0; perf_event_name(i); i++) {
        const char *name = perf_event_name(i);
        struct plan plan;
        struct error err;
        const struct perf_event *event = &plan.sources[0].event;
        if (plan_for(EVENT_PERF, name, &plan, &err) < 0)
            error_say(&refused, 0, "%s%s %s", refused.message, refused.message[0] ? "," : "", name);
        else
            printf("  %-*s%10s%s\n", LONG_PERF_NAME, name,
                   amount(event->period, event->counts_ns ? UNIT_NS : UNIT_EVENTS).text,
                   event->user_only ? "  in user mode only" : "");
    }
    printf("  (tracepoints are named like sched:sched_switch, and raw codes like r412e)\n");
    if (refused.message[0]) {
        printf("\nPerf events that do not work here ('everytick doctor' says why):\n");
        text_wrap("  ", refused.message + 1, 2, stdout);
    }
}

/* Not getpwuid, which a static program cannot use safely. */
static void print_user(const char *passwd, uid_t uid)
{
    for (const char *line = passwd; line; line = strchr(line + 1, '\n')) {
        char name[33];
        unsigned id;
        if (sscanf(line, " %32[^:\n]:%*[^:\n]:%u", name, &id) == 2 && id == uid) {
            printf("%-10s", name);
            return;
        }
    }
    printf("%-10u", uid);
}

/* All of them, or only `pid`. */
static int print_jvms(pid_t pid, struct error *err)
{
    struct jvm_description *jvms = NULL;
    size_t count = 0;
    int rc = jvms_list(&jvms, &count, err);
    if (rc < 0)
        return rc;
    char *passwd =
        file_read_whole(open("/etc/passwd", O_RDONLY | O_CLOEXEC), WHOLE_FILE_LIMIT, NULL);
    printf("\nJVMs:\n%s", count ? "  PID      USER       MAIN CLASS\n" : "  (none is running)\n");
    for (size_t i = 0; i < count; i++) {
        if (pid && jvms[i].pid != pid)
            continue;
        printf("  %-9d", jvms[i].pid);
        print_user(passwd, jvms[i].uid);
        printf(" %s%s\n", jvms[i].main_class[0] ? jvms[i].main_class : "?",
               jvms[i].accessible ? "" : "  (needs root, or its user)");
    }
    free(passwd);
    free(jvms);
    return 0;
}

int command_list(int argc, char **argv)
{
    struct options options;
    int status;
    if (!command_parse(argc, argv, &options, &status))
        return status;

    struct error err;
    struct process jvm = { 0 };
    struct jvm_traits traits;
    bool has_target = options.operand_count > 0;
    if (has_target && target_open(options.operands[0], &jvm, &err) < 0)
        return command_fail(&err);
    if (has_target && (jvm_examine(&jvm, &traits) < 0 || !traits.has_libjvm)) {
        command_say("process %d is not a JVM", jvm.pid);
        status = STATUS_FAILED;
    } else {
        print_own_events(has_target ? &jvm : NULL);
        print_perf_events();
        status = print_jvms(jvm.pid, &err) < 0 ? command_fail(&err) : STATUS_DONE;
    }
    if (has_target)
        process_close(&jvm);
    return status;
}
