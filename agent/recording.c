/* A recording from start to end, on its control thread. */
#include "agent/agent.h"
#include "agent/probes/probe.h"
#include "common/options/options.h"

#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* How long a JVM that is exiting waits for our last records to be taken, and then, where its end
 * may be the recorder's too, for the file to be written. */
#define EXIT_SEND_PATIENCE_NS (3 * NS_PER_S)
#define EXIT_WRITE_PATIENCE_NS (30 * NS_PER_S)
#define USERS_PATIENCE_NS (5 * NS_PER_S)

void agent_warn(const char *format, ...)
{
    struct error text;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text.message, sizeof text.message, format, args);
    va_end(args);

    struct recording *r = agent_enter();
    if (r) {
        (void)send_counted(r, STREAM_WARNING, text.message, strlen(text.message));
        agent_leave();
    }
}

static void *map_zeroed(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* Most of it is never touched, and a huge page would make it count. */
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static int make_slots(struct recording *r, struct error *err)
{
    size_t depth = r->config->depth;
    size_t record_size = sizeof(struct stream_stack) +
                         (depth + STREAM_EXTRA_FRAMES) * sizeof(uint64_t) + MAX_PROBE_BODY;
    size_t trace_size = (depth + 1) * sizeof(struct asgct_frame);
    size_t each = record_size + trace_size + sizeof(struct names_scratch);
    char *memory = map_zeroed(SLOT_COUNT * each);
    if (!memory)
        return error_set(err, -errno, "the agent cannot get memory for stacks");

    for (size_t i = 0; i < SLOT_COUNT; i++) {
        r->slots[i].record = (void *)(memory + i * each);
        r->slots[i].trace = (void *)(memory + i * each + record_size);
        r->slots[i].scratch = (void *)(memory + i * each + record_size + trace_size);
    }
    r->slot_memory_size = SLOT_COUNT * each;
    r->slot_memory = memory;
    return 0;
}

static void warn_of_missing_support(void)
{
    static const char *const effects[] = {
        [SUPPORT_NONE] = "stacks have no Java frames",
        [SUPPORT_NAMES] = "Java frames come from AsyncGetCallTrace alone, and waits have none",
        [SUPPORT_WALKING] = "inlined frames and lines of compiled code are missing",
    };
    if (agent.hotspot.support < SUPPORT_INLINING)
        agent_warn("this JVM does not describe %s, so %s; a newer everytick may support it",
                   agent.hotspot.missing, effects[agent.hotspot.support]);
    if (!agent.os_thread.width || !agent.os_thread_id.width)
        agent_warn("this JVM does not describe its threads' ids, so those that began before the "
                   "recording have no Java frames; a newer everytick may support it");
}

static int start(struct recording *r, JNIEnv *jni, struct error *err)
{
    const struct stream_start *config = r->config;
    int rc = signals_install((int)config->signal, err);
    if (rc < 0 || (rc = make_slots(r, err)) < 0)
        return rc;
    warn_of_missing_support();
    own_thread_join_in(r);
    if ((rc = jvm_events_start(r, jni, err)) < 0)
        return rc;
    for (; agent_probes[r->probes_started]; r->probes_started++) {
        if ((rc = agent_probes[r->probes_started]->start(agent.vm, jni, config, err)) < 0)
            return rc;
    }

    /* Where ids are only for the second opinion, sampling need not wait for them. */
    bool ids_essential = needs_method_ids(r);
    if (ids_essential)
        method_ids_create_all(jni, true);
    if ((rc = start_own_thread(&r->sampler_thread, sampler_run, r)) < 0)
        return error_set(err, rc, "the agent cannot start a thread");
    r->has_sampler = true;
    if (!ids_essential && config->walker == WALKER_AUTO)
        method_ids_create_all(jni, false);
    return 0;
}

static JNIEnv *attach(void)
{
    JavaVMAttachArgs args = { .version = JNI_VERSION_1_6, .name = AGENT_THREAD_NAME };
    JNIEnv *jni;
    jint rc = (*agent.vm)->AttachCurrentThreadAsDaemon(agent.vm, (void **)&jni, &args);
    return rc == JNI_OK ? jni : NULL;
}

static void detach(JNIEnv *jni)
{
    if (jni)
        (void)(*agent.vm)->DetachCurrentThread(agent.vm);
}

static int greet_and_start(struct recording *r, JNIEnv *jni, struct error *err)
{
    if (!jni)
        return error_say(err, -ENOMEM,
                         "the agent's thread cannot attach to the JVM, which is out of memory or "
                         "is exiting");
    int rc = jvm_connect(NULL, err);
    if (rc < 0 || (rc = jvm_examine(jni, err)) < 0)
        return rc;
    (void)send_counted(r, STREAM_HELLO, &agent.hello, sizeof agent.hello);
    if (milestone_wait(CONFIGURED | STOP_WANTED, NO_DEADLINE) & STOP_WANTED)
        return 0;
    return start(r, jni, err);
}

static void take_census(const struct recording *r, JNIEnv *jni)
{
    if (!jni) {
        agent_warn("--live has no result, because the agent's thread cannot attach to the JVM, "
                   "which is out of memory or is exiting");
        return;
    }
    for (size_t i = 0; i < r->probes_started; i++) {
        if (agent_probes[i]->census)
            agent_probes[i]->census(jni);
    }
}

/* Here and not on the sampler's thread, which must keep time through a long collection. */
static void serve_dumps(struct recording *r)
{
    while (!(milestone_wait(STOP_WANTED | DUMP_WANTED, NO_DEADLINE) & STOP_WANTED)) {
        milestone_clear(DUMP_WANTED);
        if (r->config && r->config->live) {
            JNIEnv *jni = attach();
            take_census(r, jni);
            detach(jni);
        }
        sampler_ask(r, SYNC_WANTED);
    }
}

static void stop(struct recording *r)
{
    r->sampling = false;
    if (r->has_sampler)
        pthread_join(r->sampler_thread, NULL);
    r->sampling = false; /* again, in case the sampler had only just begun */
    threads_stop_timers(r);
    if (!r->slot_memory)
        return;

    JNIEnv *jni = attach();
    if (r->config->live && r->has_sampler && !milestone_wait(LINK_CLOSED, 0))
        take_census(r, jni);
    while (r->probes_started > 0)
        agent_probes[--r->probes_started]->stop(jni);
    if (jni)
        jvm_events_stop(r, jni);
    detach(jni);
}

static bool wait_for_users(void)
{
    uint64_t deadline = monotonic_ns() + USERS_PATIENCE_NS;
    while (atomic_load(&agent.users) != 0) {
        if (monotonic_ns() > deadline)
            return false;
        usleep(200);
    }
    return true;
}

static void release(struct recording *r)
{
    atomic_store(&agent.recording, NULL);
    close(r->socket);
    if (r->sampler_bell >= 0)
        close(r->sampler_bell);
    /* A debugger may hold a thread inside a handler. Then leak, rather than crash it. */
    if (wait_for_users()) {
        threads_release(r);
        libraries_release(&r->libraries);
        if (r->slot_memory)
            munmap(r->slot_memory, r->slot_memory_size);
        free(r->config);
        munmap(r, sizeof *r);
    }
    agent_unclaim();
}

static void *control_run(void *recording)
{
    struct recording *r = recording;
    (void)prctl(PR_SET_NAME, AGENT_THREAD_NAME);
    pthread_detach(pthread_self());

    if (start_own_thread(&r->link_thread, link_run, r) == 0) {
        struct error err;
        JNIEnv *jni = attach();
        int rc = greet_and_start(r, jni, &err);
        detach(jni);
        if (rc < 0) {
            (void)send_counted(r, STREAM_FAILED, err.message, strlen(err.message));
            milestone_reach(STOP_WANTED);
        }

        serve_dumps(r);
        stop(r);
        (void)ring_push(&r->ring, STREAM_DONE, NULL, 0, 0);
        milestone_reach(ALL_QUEUED);
        pthread_join(r->link_thread, NULL);
    }
    release(r);
    return NULL;
}

int recording_begin(int socket, bool holds_exit)
{
    struct recording *r = map_zeroed(sizeof *r);
    if (!r) {
        close(socket);
        agent_unclaim();
        return -ENOMEM;
    }
    r->socket = socket;
    r->sampler_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    r->holds_exit = holds_exit;
    r->names.send = agent_send;
    r->names.precision = &agent.precision;
    pthread_mutex_init(&r->threads.lock, NULL);
    atomic_store(&agent.recording, r);

    pthread_t control;
    int rc = start_own_thread(&control, control_run, r);
    if (rc < 0)
        release(r);
    return rc;
}

void recording_jvm_dies(void)
{
    struct recording *r = agent_refuse_claims() ? agent_enter() : NULL;
    if (!r)
        return;
    bool holds_exit = r->holds_exit;
    (void)ring_push(&r->ring, STREAM_EXITING, NULL, 0, 0);
    agent_leave();

    uint64_t now = monotonic_ns();
    if (milestone_wait(ALL_SENT, now + EXIT_SEND_PATIENCE_NS) && holds_exit)
        (void)milestone_wait(LINK_CLOSED, now + EXIT_WRITE_PATIENCE_NS);
    /* Whatever became of the recorder, no handler may read a JVM that is being taken apart. */
    if ((r = agent_enter())) {
        r->sampling = false;
        agent_leave();
    }
}
