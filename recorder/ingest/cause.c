/* Why a thread waited, told from the frames near the top of its stack. */
#include "recorder/ingest/state.h"

#include "profile/rules/stack_facts.h"

#include <stdio.h>
#include <string.h>

/* Further down, frames say what the program was doing, and not how it waited. */
enum {
    JAVA_FRAMES_ASKED = 8
};

enum domain {
    KERNEL,
    NATIVE,
    JAVA
};

struct rule {
    enum activity activity;
    enum domain domain;
    const char *prefixes; /* of a function, or of "class.method"; separated by spaces */
};

/* Stand-ins for what the agent knows beside the frames, so that it has its place in the order. */
static const char WANTS_MONITOR[] = "";
static const char ON_STREAM[] = "";
static const char ON_FILE[] = "";

/* The first rule that any frame meets decides. */
static const struct rule RULES[] = {
    { ACTIVITY_PAGE_FAULT, KERNEL, "handle_mm_fault do_user_addr_fault" },
    { ACTIVITY_GC, NATIVE,
      "GCLocker::stall GC_locker::stall GCLocker::jni_lock GC_locker::jni_lock "
      "GCLocker::enter_slow "
      "ZPageAllocator::alloc_page_stall XPageAllocator::alloc_page_stall "
      "ZPageAllocator::alloc_page "
      "ShenandoahControlThread::handle_alloc_failure ShenandoahController::handle_alloc_failure "
      "ShenandoahPacer::" },
    { ACTIVITY_SAFEPOINT, NATIVE,
      "SafepointSynchronize::block SafepointSynchronize::handle_polling "
      "SafepointMechanism::process "
      "SafepointMechanism::block ThreadSafepointState::handle_polling VMThread::execute "
      "VMThread::wait_until_executed JavaThread::check_safepoint "
      "JavaThread::check_special_condition "
      "HandshakeState::process_by_self G1CollectedHeap::attempt_allocation MemAllocator:: "
      "ParallelScavengeHeap::mem_allocate GenCollectorPolicy::mem_allocate "
      "GenCollectedHeap::mem_allocate SerialHeap::mem_allocate SafepointBlob "
      "LinuxWaitBarrier::wait" },
    { ACTIVITY_LOCK, NATIVE, WANTS_MONITOR },
    { ACTIVITY_LOCK, NATIVE,
      "ObjectMonitor::enter ObjectMonitor::EnterI ObjectMonitor::ReenterI ObjectMonitor::reenter "
      "pthread_mutex_lock pthread_rwlock_ __lll_lock_wait" },
    { ACTIVITY_LOCK, JAVA,
      "java/util/concurrent/locks/ReentrantLock java/util/concurrent/locks/ReentrantReadWriteLock "
      "java/util/concurrent/locks/StampedLock" },
    { ACTIVITY_PARK, JAVA, "java/util/concurrent/CountDownLatch java/util/concurrent/Semaphore" },
    { ACTIVITY_LOCK, JAVA,
      "java/util/concurrent/locks/AbstractQueuedSynchronizer.acquire "
      "java/util/concurrent/locks/AbstractQueuedLongSynchronizer.acquire" },
    { ACTIVITY_SLEEP, JAVA, "java/lang/Thread.sleep" },
    { ACTIVITY_PARK, JAVA,
      "sun/misc/Unsafe.park jdk/internal/misc/Unsafe.park java/lang/Object.wait" },
    { ACTIVITY_NETWORK, KERNEL,
      "sock_ inet_ tcp_ udp_ unix_ sk_ ep_poll do_epoll_wait do_sys_poll do_select core_sys_select "
      "pipe_ anon_pipe_ fifo_ tty_ n_tty_ eventfd_ __sys_connect __sys_accept __sys_recv "
      "__sys_send" },
    { ACTIVITY_DISK, KERNEL,
      "vfs_ ksys_read ksys_write do_fsync do_sys_open io_schedule folio_wait filemap_ iomap_ ext4_ "
      "xfs_ btrfs_ jbd2_ nfs_ blk_ submit_bio balance_dirty_pages" },
    { ACTIVITY_SLEEP, KERNEL, "hrtimer_nanosleep do_nanosleep" },
    { ACTIVITY_NETWORK, NATIVE, ON_STREAM },
    { ACTIVITY_DISK, NATIVE, ON_FILE },
    { ACTIVITY_SLEEP, NATIVE, "nanosleep clock_nanosleep usleep sleep" },
    { ACTIVITY_NETWORK, NATIVE, "epoll_ poll ppoll select pselect accept connect recv send" },
    { ACTIVITY_NETWORK, JAVA,
      "java/net/ sun/nio/ch/Net. sun/nio/ch/Socket sun/nio/ch/ServerSocket sun/nio/ch/NioSocket "
      "sun/nio/ch/Datagram sun/nio/ch/EPoll io/netty/channel/" },
    { ACTIVITY_DISK, JAVA,
      "java/io/File java/io/RandomAccessFile java/io/UnixFileSystem sun/nio/ch/File "
      "sun/nio/ch/UnixFile sun/nio/fs/ java/nio/MappedMemoryUtils" },
    { ACTIVITY_PARK, NATIVE,
      "pthread_cond_ pthread_join sem_ __futex_abstimed_wait waitpid waitid" },
    { ACTIVITY_PARK, KERNEL, "futex_ do_futex do_wait" },
};

enum {
    NO_RULE = ARRAY_SIZE(RULES)
};

static bool starts_with_any(const char *text, const char *prefixes)
{
    while (*prefixes) {
        size_t length = strcspn(prefixes, " ");
        if (strncmp(text, prefixes, length) == 0)
            return true;
        prefixes += length + (prefixes[length] == ' ');
    }
    return false;
}

static size_t match_frame(const struct profile *p, const struct frame *frame)
{
    enum domain domain = frame->type <= FRAME_JAVA     ? JAVA
                         : frame->type == FRAME_KERNEL ? KERNEL
                                                       : NATIVE;
    char text[160];
    (void)snprintf(text, sizeof text, "%s%s%s", domain == JAVA ? profile_text(p, frame->owner) : "",
                   domain == JAVA ? "." : "", profile_text(p, frame->name));
    size_t rule = 0;
    while (rule < NO_RULE &&
           (RULES[rule].domain != domain || !starts_with_any(text, RULES[rule].prefixes)))
        rule++;
    return rule;
}

static size_t rule_of(struct join *join, frame_id frame)
{
    const struct profile *p = join->profile;
    if (frame >= join->frame_hints.count) {
        if (!ARRAY_RESERVE(join->frame_hints, p->frames.count))
            return match_frame(p, frame_at(p, frame));
        memset(join->frame_hints.items + join->frame_hints.count, 0,
               p->frames.count - join->frame_hints.count);
        join->frame_hints.count = p->frames.count;
    }
    if (!join->frame_hints.items[frame])
        join->frame_hints.items[frame] = 1 + match_frame(p, frame_at(p, frame));
    return join->frame_hints.items[frame] - 1;
}

static enum activity activity_of(struct join *join, const struct taken_stack *taken, stack_id stack)
{
    const struct profile *p = join->profile;
    size_t best = NO_RULE;
    for (int java = 0; stack && java < JAVA_FRAMES_ASKED; stack = stack_parent(p, stack)) {
        frame_id frame = stack_frame_id(p, stack);
        bool is_java = frame_at(p, frame)->type <= FRAME_JAVA;
        if (is_java || java == 0)
            best = min_u64(best, rule_of(join, frame));
        java += is_java;
    }
    for (size_t rule = 0; rule < best; rule++) {
        const char *fact = RULES[rule].prefixes;
        if ((fact == WANTS_MONITOR && taken->flags & STACK_WANTS_MONITOR) ||
            (fact == ON_STREAM && taken->descriptor == DESCRIPTOR_STREAM) ||
            (fact == ON_FILE && taken->descriptor == DESCRIPTOR_FILE))
            best = rule;
    }
    return best < NO_RULE ? RULES[best].activity : ACTIVITY_UNKNOWN;
}

static bool meets_pause(const struct join *join, uint64_t start, uint64_t end)
{
    for (uint64_t age = 1; age <= min_u64(join->pause_count, RECENT_PAUSES); age++) {
        const struct gc_pause *pause = &join->pauses[(join->pause_count - age) % RECENT_PAUSES];
        if (pause->time + pause->duration < start)
            return false;
        if (pause->time <= end)
            return true;
    }
    return false;
}

void explain_wait(struct join *join, const struct taken_stack *taken, struct event *wait)
{
    if (wait->activity == ACTIVITY_UNKNOWN)
        wait->activity = activity_of(join, taken, wait->stack);
    if (wait->activity == ACTIVITY_SAFEPOINT &&
        (taken->flags & STACK_IN_PAUSE ||
         meets_pause(join, wait->time, wait->time + wait->duration)))
        wait->activity = ACTIVITY_GC;
    if (wait->activity == ACTIVITY_GC || wait->activity == ACTIVITY_SAFEPOINT)
        wait->stack = stack_with_mark(join, stack_java_part(join, taken->stack),
                                      wait->activity == ACTIVITY_GC ? "[GC pause]" : "[safepoint]");
}

void note_place(struct join *join, const struct taken_stack *taken)
{
    if (!join->setup.note_place)
        return;
    size_t slot = taken->stack % IDLE_MEMO_SIZE;
    if (join->idle_memo[slot].stack != taken->stack) {
        join->idle_memo[slot].stack = taken->stack;
        join->idle_memo[slot].idle = stack_waits_for_work(join->profile, taken->stack);
    }
    join->setup.note_place(join->setup.place_context, taken->user.sp, join->idle_memo[slot].idle);
}
