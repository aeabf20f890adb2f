/* Finding a process's control groups, of either version: see cgroups(7). */
#pragma once

#include "common/base.h"

struct cgroup {
    int fd;           /* its folder, open only during the visit */
    const char *path; /* as the process's `cgroup` file in /proc would show it to us */
    bool unified;     /* of version 2 */
    bool holds_us;    /* the calling process is in it, or below it */
};

typedef void cgroup_visitor(void *context, const struct cgroup *group);

/*
 * Visits a process's cgroup and then its ancestors, as far up as they are mounted: first in the
 * version 1 hierarchy of `controller`, if there is one, and then in the unified one, whose folders
 * lack the controller's files unless it is enabled there. The descriptors are the process's folder
 * in /proc and its root, where the mount is sought if we have none that shows the cgroup.
 */
void cgroup_each(int proc_fd, int root_fd, const char *controller, cgroup_visitor *visit,
                 void *context);
