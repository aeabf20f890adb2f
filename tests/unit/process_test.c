#include "jvm/attach/rendezvous.h"
#include "native/process/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

/* Our own process, as if `root` were its root. `outside` is a file just above that. */
static char folder[] = "/tmp/everytick-unit-XXXXXX";
static char outside[sizeof folder + sizeof "/outside"];
static struct process guest;

static int set_up(void **state)
{
    (void)state;
    struct error err;
    if (!mkdtemp(folder) || chdir(folder) != 0 || process_open(getpid(), &guest, &err) < 0)
        return -1;
    (void)snprintf(outside, sizeof outside, "%s/outside", folder);
    int failed = mkdir("root", 0700) || mkdir("root/lib", 0700) || mkdir("root/tmp", 0700) ||
                 mknod("outside", 0600, 0) || mknod("root/lib/file", 0600, 0) ||
                 mkfifo("root/pipe", 0600) || symlink("/lib", "root/absolute") ||
                 symlink("../../../lib/file", "root/lib/climbing") ||
                 symlink(outside, "root/out") || symlink("../outside", "root/up") ||
                 symlink("loop", "root/loop");
    close(guest.root_fd);
    guest.root_fd = open("root", O_PATH);
    return failed;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    process_close(&guest);
    return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* The inode that a descriptor has open, or the error that stands in its place. */
static long inode_of(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fd;
    close(fd);
    return (long)status.st_ino;
}

static void no_path_leads_out_of_the_root(void **state)
{
    (void)state;
    long file = inode_of(open("root/lib/file", O_PATH));
    const struct {
        const char *path;
        long expected;
    } cases[] = {
        { "/lib/file", file },     { "lib//./file", file },     { "/absolute/file", file },
        { "/lib/climbing", file }, { "/../../lib/file", file }, { "/absolute/../lib/file", file },
        { "/out", -ENOENT },       { "/up", -ENOENT },          { "/../outside", -ENOENT },
        { "/loop", -ELOOP },       { "/lib/file/x", -ENOTDIR },
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(inode_of(process_open_regular(&guest, cases[i].path)), cases[i].expected);
        assert_int_equal(inode_of(file_walk_in_root(guest.root_fd, cases[i].path)),
                         cases[i].expected);
    }
}

static void only_regular_files_are_opened(void **state)
{
    (void)state;
    assert_int_equal(process_open_regular(&guest, "/pipe"), -EINVAL);
    assert_int_equal(process_open_regular(&guest, "/lib"), -EINVAL);
}

static void an_ended_process_is_not_signalled(void **state)
{
    (void)state;
    pid_t pid = fork();
    if (pid == 0) {
        for (;;)
            pause();
    }
    struct process child;
    struct error err;
    assert_int_equal(process_open(pid, &child, &err), 0);
    assert_true(process_alive(&child));
    assert_false(process_frozen(&child));
    assert_int_equal(process_inner_tid(&child, pid), pid);

    siginfo_t info;
    assert_int_equal(process_signal(&child, SIGSTOP), 0);
    waitid(P_PID, (id_t)pid, &info, WSTOPPED);
    assert_true(process_frozen(&child));
    assert_int_equal(process_signal(&child, SIGKILL), 0);
    waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT);
    assert_false(process_alive(&child));
    struct process zombie;
    assert_int_equal(process_open(pid, &zombie, &err), -ESRCH);
    assert_non_null(strstr(err.message, "has exited"));

    waitpid(pid, NULL, 0);
    assert_int_equal(process_signal(&child, SIGKILL), -ESRCH);
    process_close(&child);
}

static int connect_to(const struct rendezvous *rendezvous)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "root%s", rendezvous->socket_path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

static void a_rendezvous_is_private_and_admits_only_its_peer(void **state)
{
    (void)state;
    struct rendezvous rendezvous;
    struct error err;
    struct stat status;
    assert_int_equal(rendezvous_open(&guest, &rendezvous, &err), 0);
    assert_int_equal(fstat(rendezvous.folder.fd, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);

    char byte;
    int stranger = connect_to(&rendezvous);
    pid_t pid = getppid();
    assert_int_equal(rendezvous_accept(&rendezvous, &pid, 0), -ETIMEDOUT);
    assert_int_equal(read(stranger, &byte, 1), 0);

    close(connect_to(&rendezvous));
    pid = 0;
    guest.uid++;
    assert_int_equal(rendezvous_accept(&rendezvous, &pid, 0), -ETIMEDOUT);
    guest.uid--;

    close(connect_to(&rendezvous));
    assert_true(rendezvous_accept(&rendezvous, &pid, 0) >= 0);
    assert_int_equal(pid, getpid());
    rendezvous_close(&rendezvous);
    assert_int_equal(rmdir("root/tmp"), 0); /* so it is empty */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_path_leads_out_of_the_root),
        cmocka_unit_test(only_regular_files_are_opened),
        cmocka_unit_test(an_ended_process_is_not_signalled),
        cmocka_unit_test(a_rendezvous_is_private_and_admits_only_its_peer),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
