#include "native/process/background.h"
#include "native/process/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Dropping cannot be undone, so each check runs in a child. */
static void assert_after_drop(bool (*check)(void))
{
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        _exit(privileges_drop(&err) == 0 && check() ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static bool only_local_sockets_open(void)
{
    return socket(AF_INET, SOCK_STREAM, 0) < 0 && errno == EPERM &&
           socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool programs_and_namespaces_are_refused(void)
{
    char *arguments[] = { "false", NULL };
    return syscall(SYS_execveat, -1, "/bin/false", arguments, NULL, 0) < 0 && errno == EPERM &&
           unshare(0) < 0 && errno == EPERM;
}

static bool spare_capabilities_are_gone(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };
    uint32_t spare = CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SYS_MODULE) |
                     CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_SYS_RAWIO);
    return syscall(SYS_capget, &header, halves) == 0 && !(halves[0].permitted & spare);
}

static void the_network_is_closed(void **state)
{
    (void)state;
    assert_after_drop(only_local_sockets_open);
}

static void no_program_can_be_run(void **state)
{
    (void)state;
    assert_after_drop(programs_and_namespaces_are_refused);
}

static void capabilities_are_dropped(void **state)
{
    (void)state;
    assert_after_drop(spare_capabilities_are_gone);
}

static sem_t dropped;

static bool files_can_be_written(void)
{
    char path[] = "/tmp/everytick-unit-XXXXXX";
    int fd = mkstemp(path);
    return fd >= 0 && unlink(path) == 0 && write(fd, "x", 1) == 1 && fsync(fd) == 0;
}

static void *check_once_dropped(void *passed)
{
    while (sem_wait(&dropped) != 0)
        continue;
    *(bool *)passed = spare_capabilities_are_gone() && only_local_sockets_open() &&
                      programs_and_namespaces_are_refused() && files_can_be_written();
    return NULL;
}

static void earlier_and_later_threads_are_confined(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        struct background threads[2];
        bool passed[2] = { false, false };
        sem_init(&dropped, 0, 0);
        if (!background_try(&threads[0], check_once_dropped, &passed[0]) ||
            privileges_drop(&err) < 0 ||
            !background_try(&threads[1], check_once_dropped, &passed[1]))
            _exit(1);
        sem_post(&dropped);
        sem_post(&dropped);
        background_wait(&threads[0]);
        background_wait(&threads[1]);
        _exit(passed[0] && passed[1] ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_network_is_closed),
        cmocka_unit_test(no_program_can_be_run),
        cmocka_unit_test(capabilities_are_dropped),
        cmocka_unit_test(earlier_and_later_threads_are_confined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
