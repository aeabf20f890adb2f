#include "recorder/sinks/rescue.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int rescue_file(uint32_t pid, rescue_writer *write, void *context, char path[PATH_MAX])
{
    const char *folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm", "." };
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (!folders[i] || !*folders[i] ||
            snprintf(path, PATH_MAX, "%s/everytick-%u-XXXXXX.jfr", folders[i], pid) >= PATH_MAX)
            continue;
        int fd = mkostemps(path, (int)strlen(".jfr"), O_CLOEXEC);
        if (fd < 0)
            continue;
        (void)fchmod(fd, S_IRUSR | S_IWUSR); /* whatever the umask */
        if (write(context, fd))
            return fd;
        close(fd);
        unlink(path);
    }
    return -1;
}
