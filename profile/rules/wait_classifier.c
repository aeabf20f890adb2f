#include "profile/rules/wait_classifier.h"

#include "profile/rules/lock_classes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wait_classifier {
    const struct profile *profile;
    ARRAY_OF(uint8_t) first_rules; /* by frame: 1 + the first rule that it meets; 0 until known */
};

/* Further down, frames say what the program was doing, and not how it waited. */
enum {
    JAVA_FRAMES_ASKED = 8
};

enum domain {
    KERNEL,
    NATIVE,
    JAVA,
    LOCK_CLASS, /* a Java frame of one of lock_classes.h */
    EVIDENCE,   /* no frame, but what the caller knows */
};

struct rule {
    enum activity activity;
    enum domain domain;
    const char *prefixes; /* of a function, or of "class.method"; separated by spaces */
    enum wait_evidence evidence;
};

/* The first rule that any frame meets decides. */
static const struct rule RULES[] = {
    { ACTIVITY_STOPPED, EVIDENCE, .evidence = EVIDENCE_STOPPED },
    { ACTIVITY_PAGE_FAULT, KERNEL, .prefixes = "handle_mm_fault do_user_addr_fault" },
    { ACTIVITY_GC, NATIVE,
      .prefixes = "GCLocker::stall GC_locker::stall GCLocker::jni_lock GC_locker::jni_lock "
                  "GCLocker::enter_slow "
                  "ZPageAllocator::alloc_page_stall XPageAllocator::alloc_page_stall "
                  "ZPageAllocator::alloc_page "
                  "ShenandoahControlThread::handle_alloc_failure "
                  "ShenandoahController::handle_alloc_failure "
                  "ShenandoahPacer::" },
    { ACTIVITY_SAFEPOINT, NATIVE,
      .prefixes =
          "SafepointSynchronize::block SafepointSynchronize::handle_polling "
          "SafepointMechanism::process "
          "SafepointMechanism::block ThreadSafepointState::handle_polling VMThread::execute "
          "VMThread::wait_until_executed JavaThread::check_safepoint "
          "JavaThread::check_special_condition "
          "HandshakeState::process_by_self G1CollectedHeap::attempt_allocation MemAllocator:: "
          "ParallelScavengeHeap::mem_allocate GenCollectorPolicy::mem_allocate "
          "GenCollectedHeap::mem_allocate SerialHeap::mem_allocate SafepointBlob "
          "LinuxWaitBarrier::wait" },
    { ACTIVITY_LOCK, EVIDENCE, .evidence = EVIDENCE_WANTS_MONITOR },
    { ACTIVITY_LOCK, NATIVE,
      .prefixes = "ObjectMonitor::enter ObjectMonitor::EnterI ObjectMonitor::ReenterI "
                  "ObjectMonitor::reenter "
                  "pthread_mutex_lock pthread_rwlock_ __lll_lock_wait" },
    { ACTIVITY_LOCK, LOCK_CLASS, .prefixes = "" },
    /* Any other synchronizer is a latch when it is shared, and a lock when it is not. */
    { ACTIVITY_PARK, JAVA,
      .prefixes = "java/util/concurrent/CountDownLatch "
                  "java/util/concurrent/locks/AbstractQueuedSynchronizer.acquireShared "
                  "java/util/concurrent/locks/AbstractQueuedSynchronizer.tryAcquireShared "
                  "java/util/concurrent/locks/AbstractQueuedLongSynchronizer.acquireShared "
                  "java/util/concurrent/locks/AbstractQueuedLongSynchronizer.tryAcquireShared" },
    { ACTIVITY_LOCK, JAVA,
      .prefixes = "java/util/concurrent/locks/AbstractQueuedSynchronizer.acquire "
                  "java/util/concurrent/locks/AbstractQueuedLongSynchronizer.acquire" },
    { ACTIVITY_SLEEP, JAVA, .prefixes = "java/lang/Thread.sleep" },
    { ACTIVITY_PARK, JAVA,
      .prefixes = "sun/misc/Unsafe.park jdk/internal/misc/Unsafe.park java/lang/Object.wait" },
    { ACTIVITY_NETWORK, KERNEL,
      .prefixes =
          "sock_ inet_ tcp_ udp_ unix_ sk_ ep_poll do_epoll_wait do_sys_poll do_select "
          "core_sys_select "
          "pipe_ anon_pipe_ fifo_ tty_ n_tty_ eventfd_ __sys_connect __sys_accept __sys_recv "
          "__sys_send" },
    { ACTIVITY_DISK, KERNEL,
      .prefixes = "vfs_ ksys_read ksys_write do_fsync do_sys_open io_schedule folio_wait filemap_ "
                  "iomap_ ext4_ "
                  "xfs_ btrfs_ jbd2_ nfs_ blk_ submit_bio balance_dirty_pages" },
    { ACTIVITY_SLEEP, KERNEL, .prefixes = "hrtimer_nanosleep do_nanosleep" },
    { ACTIVITY_NETWORK, EVIDENCE, .evidence = EVIDENCE_ON_STREAM },
    { ACTIVITY_DISK, EVIDENCE, .evidence = EVIDENCE_ON_FILE },
    { ACTIVITY_SLEEP, NATIVE, .prefixes = "nanosleep clock_nanosleep usleep sleep" },
    { ACTIVITY_NETWORK, NATIVE,
      .prefixes = "epoll_ poll ppoll select pselect accept connect recv send" },
    { ACTIVITY_NETWORK, JAVA,
      .prefixes = "java/net/ sun/nio/ch/Net. sun/nio/ch/Socket sun/nio/ch/ServerSocket "
                  "sun/nio/ch/NioSocket "
                  "sun/nio/ch/Datagram sun/nio/ch/EPoll io/netty/channel/" },
    { ACTIVITY_DISK, JAVA,
      .prefixes = "java/io/File java/io/RandomAccessFile java/io/UnixFileSystem sun/nio/ch/File "
                  "sun/nio/ch/UnixFile sun/nio/fs/ java/nio/MappedMemoryUtils" },
    { ACTIVITY_PARK, NATIVE,
      .prefixes = "pthread_cond_ pthread_join sem_ __futex_abstimed_wait waitpid waitid" },
    { ACTIVITY_PARK, KERNEL, .prefixes = "futex_ do_futex do_wait" },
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
    enum domain domain = frame_is_java(frame)          ? JAVA
                         : frame->type == FRAME_KERNEL ? KERNEL
                                                       : NATIVE;
    const char *class = domain == JAVA ? profile_text(p, frame->owner) : "";
    char text[160];
    (void)snprintf(text, sizeof text, "%s%s%s", class, domain == JAVA ? "." : "",
                   profile_text(p, frame->name));
    for (size_t i = 0; i < NO_RULE; i++) {
        const struct rule *rule = &RULES[i];
        if (rule->domain == LOCK_CLASS
                ? class_is_lock(class)
                : rule->domain == domain && starts_with_any(text, rule->prefixes))
            return i;
    }
    return NO_RULE;
}

static size_t first_rule_of(struct wait_classifier *c, frame_id frame)
{
    const struct profile *p = c->profile;
    if (frame >= c->first_rules.count) {
        if (!ARRAY_RESERVE(c->first_rules, p->frames.count))
            return match_frame(p, frame_at(p, frame));
        memset(c->first_rules.items + c->first_rules.count, 0,
               p->frames.count - c->first_rules.count);
        c->first_rules.count = p->frames.count;
    }
    if (!c->first_rules.items[frame])
        c->first_rules.items[frame] = 1 + match_frame(p, frame_at(p, frame));
    return c->first_rules.items[frame] - 1;
}

struct wait_classifier *wait_classifier_new(const struct profile *p)
{
    struct wait_classifier *classifier = calloc(1, sizeof *classifier);
    if (classifier)
        classifier->profile = p;
    return classifier;
}

void wait_classifier_free(struct wait_classifier *classifier)
{
    if (!classifier)
        return;
    free(classifier->first_rules.items);
    free(classifier);
}

enum activity wait_classify(struct wait_classifier *classifier, stack_id stack, unsigned evidence)
{
    const struct profile *p = classifier->profile;
    size_t best = NO_RULE;
    for (int java = 0; stack && java < JAVA_FRAMES_ASKED; stack = stack_parent(p, stack)) {
        bool is_java = frame_is_java(stack_leaf(p, stack));
        if (is_java || java == 0)
            best = min_u64(best, first_rule_of(classifier, stack_frame_id(p, stack)));
        java += is_java;
    }
    for (size_t rule = 0; evidence && rule < best; rule++)
        if (RULES[rule].evidence & evidence)
            best = rule;
    return best < NO_RULE ? RULES[best].activity : ACTIVITY_UNKNOWN;
}
