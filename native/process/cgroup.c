#include "native/process/cgroup.h"

#include "native/process/proc_text.h"
#include "native/process/process_files.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* One hierarchy, and where two processes are in it. */
struct hierarchy {
    const char *controller; /* NULL for the unified one */
    char theirs[PATH_MAX], ours[PATH_MAX];
    cgroup_visitor *visit;
    void *context;
};

/* Whether a list with commas between its items has this one. Changes the list. */
static bool lists(char *list, const char *item)
{
    for (const char *each; (each = strsep(&list, ","));) {
        if (strcmp(each, item) == 0)
            return true;
    }
    return false;
}

/* Each line of the file is "ID:CONTROLLERS:PATH". The unified hierarchy lists no controllers. */
static bool read_path(int folder_fd, const char *file, const char *controller, char out[PATH_MAX])
{
    char *text = file_read_at(folder_fd, file);
    char *rest = text;
    out[0] = '\0';
    for (char *line; !out[0] && (line = strsep(&rest, "\n"));) {
        (void)strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && lists(controllers, controller ? controller : ""))
            (void)snprintf(out, PATH_MAX, "%s", line);
    }
    free(text);
    return out[0] == '/';
}

/*
 * The part of `path` below `ancestor`, or NULL when it is not there. Both are relative to the root
 * of our cgroup namespace, so one outside it begins with "/..": see cgroup_namespaces(7).
 */
static const char *below(const char *ancestor, const char *path)
{
    size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);
    if (strncmp(path, ancestor, length) != 0)
        return NULL;
    const char *rest = strcmp(path, "/") == 0 ? "" : path + length;
    bool climbs = strncmp(rest, "/..", 3) == 0 && (rest[3] == '/' || rest[3] == '\0');
    return (rest[0] == '/' || rest[0] == '\0') && !climbs ? rest : NULL;
}

/* A container's mounts are its own to choose, so the folder must prove to be a cgroup. */
static bool visit_group(const struct hierarchy *h, int mount_fd, const char *path, const char *rest)
{
    struct cgroup group = {
        .fd = file_open_in_root(mount_fd, rest[0] ? rest : ".", O_PATH | O_DIRECTORY),
        .path = path,
        .unified = !h->controller,
        .holds_us = below(path, h->ours) != NULL,
    };
    if (group.fd < 0)
        return false;
    struct statfs mount;
    bool genuine = fstatfs(group.fd, &mount) == 0 &&
                   mount.f_type == (group.unified ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC);
    if (genuine)
        h->visit(h->context, &group);
    close(group.fd);
    return genuine;
}

/* `top` is the cgroup that the mount's own folder shows. */
static bool visit_mount(const struct hierarchy *h, int root_fd, const char *folder, const char *top)
{
    int mount_fd = file_open_in_root(root_fd, folder, O_PATH | O_DIRECTORY);
    if (mount_fd < 0)
        return false;
    char path[PATH_MAX];
    memcpy(path, h->theirs, sizeof path);
    bool found = false;
    for (const char *rest; (rest = below(top, path)) && visit_group(h, mount_fd, path, rest);) {
        found = true;
        if (!rest[0])
            break;
        char *slash = strrchr(path, '/');
        slash[slash == path] = '\0';
    }
    close(mount_fd);
    return found;
}

/* The kernel writes a space, a backslash and the like as three octal digits: "\040". */
static const char *unescape(char *word)
{
    char *to = word;
    for (const char *from = word; *from; from++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return word;
}

/* A line is "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS": see proc_pid_mountinfo(5). */
static bool visit_mounted(const struct hierarchy *h, int folder_fd, const char *file, int root_fd)
{
    char *text = file_read_at(folder_fd, file);
    char *rest = text;
    bool found = false;
    for (char *line; !found && (line = strsep(&rest, "\n"));) {
        char *source = strstr(line, h->controller ? " - cgroup " : " - cgroup2 ");
        if (!source || (h->controller && !lists((char *)proc_skip_words(source, 3), h->controller)))
            continue;
        char *words = (char *)proc_skip_words(line, 3);
        const char *top = unescape(strsep(&words, " "));
        found = words && visit_mount(h, root_fd, unescape(strsep(&words, " ")), top);
    }
    free(text);
    return found;
}

void cgroup_each(int proc_fd, int root_fd, const char *controller, cgroup_visitor *visit,
                 void *context)
{
    const char *const controllers[] = { controller, NULL };
    int own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
        struct hierarchy h = { .controller = controllers[i], .visit = visit, .context = context };
        if (read_path(proc_fd, "cgroup", h.controller, h.theirs) &&
            read_path(AT_FDCWD, "/proc/self/cgroup", h.controller, h.ours) &&
            !visit_mounted(&h, AT_FDCWD, "/proc/self/mountinfo", own_root))
            (void)visit_mounted(&h, proc_fd, "mountinfo", root_fd);
    }
    if (own_root >= 0)
        close(own_root);
}
