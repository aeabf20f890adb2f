#include "profile/rules/idle_rules.h"

#include <string.h>

static const char EXECUTOR[] = "executor worker";
static const char FORK_JOIN[] = "ForkJoin worker";
static const char TIMER[] = "timer";
static const char ACCEPTOR[] = "acceptor";
static const char POLLER[] = "I/O poller";
static const char HOUSEKEEPING[] = "JDK housekeeping";

static const struct idle_rule RULES[] = {
    { "java/util/concurrent/ThreadPoolExecutor", "getTask", EXECUTOR, false },
    { "java/util/concurrent/ForkJoinPool", "awaitWork", FORK_JOIN, false },
    { "java/util/concurrent/DelayScheduler", "loop", TIMER, true },
    { "java/util/TimerThread", "mainLoop", TIMER, true },
    { "java/net/ServerSocket", "accept", ACCEPTOR, false },
    { "sun/nio/ch/ServerSocketChannelImpl", "accept", ACCEPTOR, false },
    { "sun/nio/ch/Poller", "pollLoop", POLLER, true },
    { "sun/nio/ch/Poller", "pollerLoop", POLLER, true },
    { "sun/nio/ch/Poller", "subPollerLoop", POLLER, true },
    { "sun/nio/ch/EPollPort$EventHandlerTask", "run", POLLER, true },
    { "sun/net/httpserver/ServerImpl$Dispatcher", "run", POLLER, true },
    { "jdk/internal/net/http/HttpClientImpl$SelectorManager", "run", POLLER, true },
    { "java/lang/ref/Reference$ReferenceHandler", "run", HOUSEKEEPING, true },
    { "java/lang/ref/ReferenceQueue", "remove", HOUSEKEEPING, false },
    { "java/lang/ref/NativeReferenceQueue", "remove", HOUSEKEEPING, false },
    { "java/lang/VirtualThread", "takeVirtualThreadListToUnblock", HOUSEKEEPING, false },
    { "java/lang/ProcessHandleImpl", "waitForProcessExit0", HOUSEKEEPING, false },
    { "java/lang/UNIXProcess", "waitForProcessExit", HOUSEKEEPING, false },
    { "sun/net/www/http/KeepAliveCache", "run", HOUSEKEEPING, true },
    { "sun/nio/fs/LinuxWatchService$Poller", "run", HOUSEKEEPING, true },
    { "sun/nio/fs/AbstractWatchService", "take", HOUSEKEEPING, false },
    { "jdk/jfr/internal/PlatformRecorder", "takeNap", HOUSEKEEPING, false },

    { "org/apache/tomcat/util/threads/ThreadPoolExecutor", "getTask", "Tomcat worker", false },
    { "org/apache/tomcat/util/net/NioEndpoint$Poller", "run", "Tomcat poller", true },
    { "org/apache/tomcat/util/net/NioBlockingSelector$BlockPoller", "run", "Tomcat poller", true },
    { "org/apache/catalina/core/StandardServer", "await", "Tomcat main thread", false },

    { "org/eclipse/jetty/util/thread/QueuedThreadPool", "idleJobPoll", "Jetty worker", false },
    { "org/eclipse/jetty/util/thread/QueuedThreadPool$Runner", "idleJobPoll", "Jetty worker",
      false },
    { "jetty/util/thread/ReservedThreadExecutor$ReservedThread", "reservedWait", "Jetty worker",
      false },
    { "jetty/util/thread/ReservedThreadExecutor$ReservedThread", "waitForTask", "Jetty worker",
      false },
    { "org/eclipse/jetty/io/ManagedSelector", "select", "Jetty poller", false },
    { "org/eclipse/jetty/io/ManagedSelector$SelectorProducer", "select", "Jetty poller", false },
    { "org/eclipse/jetty/server/Server", "join", "Jetty main thread", false },

    { "io/netty/channel/nio/NioEventLoop", "select", "Netty event loop", false },
    { "io/netty/channel/nio/NioIoHandler", "select", "Netty event loop", false },
    { "io/netty/channel/epoll/Native", "epollWait", "Netty event loop", false },
    { "io/netty/util/concurrent/SingleThreadEventExecutor", "takeTask", "Netty event loop", false },
    { "io/netty/util/concurrent/GlobalEventExecutor", "takeTask", "Netty event loop", false },
    { "io/netty/util/HashedWheelTimer$Worker", "waitForNextTick", TIMER, false },

    { "org/xnio/nio/WorkerThread", "run", POLLER, true },
    { "org/jboss/threads/EnhancedQueueExecutor$PoolThreadNode", "park", EXECUTOR, false },
    { "kotlinx/coroutines/scheduling/CoroutineScheduler$Worker", "park", EXECUTOR, false },
    { "ch/qos/logback/core/AsyncAppenderBase$Worker", "run", EXECUTOR, true },
};

static bool names_class(const char *owner, const char *wanted)
{
    size_t length = strlen(owner);
    size_t wanted_length = strlen(wanted);
    if (length < wanted_length)
        return false;
    const char *tail = owner + length - wanted_length;
    return strcmp(tail, wanted) == 0 && (tail == owner || tail[-1] == '/');
}

const struct idle_rule *idle_rule_find(const char *owner, const char *method)
{
    for (size_t i = 0; i < ARRAY_SIZE(RULES); i++)
        if (method[0] == RULES[i].method[0] && strcmp(method, RULES[i].method) == 0 &&
            names_class(owner, RULES[i].owner))
            return &RULES[i];
    return NULL;
}

bool is_event_loop(const char *owner, const char *method)
{
    static const char *const loops[] = {
        "io/netty/channel/nio/NioEventLoop",        "io/netty/channel/epoll/EpollEventLoop",
        "io/netty/channel/SingleThreadIoEventLoop", "org/xnio/nio/WorkerThread",
        "sun/net/httpserver/ServerImpl$Dispatcher",
    };
    for (size_t i = 0; strcmp(method, "run") == 0 && i < ARRAY_SIZE(loops); i++)
        if (names_class(owner, loops[i]))
            return true;
    return false;
}

bool runs_tasks(const char *owner, const char *method)
{
    static const struct {
        const char *owner, *method;
    } runners[] = {
        { "ThreadPoolExecutor", "runWorker" }, /* the JDK's and Tomcat's */
        { "java/util/concurrent/ForkJoinTask", "doExec" },
        { "java/util/TimerThread", "mainLoop" },
        { "java/lang/VirtualThread", "run" },
        { "org/eclipse/jetty/util/thread/QueuedThreadPool", "runJob" },
        { "org/jboss/threads/EnhancedQueueExecutor$ThreadBody", "run" },
        { "kotlinx/coroutines/scheduling/CoroutineScheduler$Worker", "run" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(runners); i++)
        if (strcmp(method, runners[i].method) == 0 && names_class(owner, runners[i].owner))
            return true;
    return is_event_loop(owner, method);
}

/* The kernel cuts a name at 15 bytes, so these are beginnings. */
bool is_jvm_service_thread(const char *name)
{
    static const char *const names[] = {
        "C1 Compiler",
        "C2 Compiler",
        "JVMCI",
        "Signal Dispatch",
        "Attach Listener",
        "Service Thread",
        "Sweeper thread",
        "Monitor Deflati",
        "Notification Th",
        "DestroyJavaVM",
        "StringDedup",
        "Surrogate Locke",
        "JFR ",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strncmp(name, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}
