/*
 * The socket or file that a sleeping thread waits for. BPF programs and the agent both fill it in,
 * and the recorder gives it its name.
 */
#pragma once

#include <linux/types.h>

enum {
    WAIT_TARGET_PATH_LIMIT = 256, /* no component begins at or after this offset */
    WAIT_TARGET_COMPONENT_LIMIT = 128
};

enum wait_target_kind {
    TARGET_NONE,
    TARGET_FILE, /* a regular file, a directory or a block device */
    TARGET_IPV4,
    TARGET_IPV6,
    TARGET_UNIX, /* the name is a sun_path: abstract if it begins with NUL */
};

enum wait_target_flags {
    TARGET_ACCEPTED = 1 << 0, /* the other end is a client of ours */
    TARGET_LEAF_FIRST =
        1 << 1,          /* the name is a path's components, last first, each ending in NUL */
    TARGET_CUT = 1 << 2, /* the path's first directories are missing */
};

/* Copies may leave out the part of `name` that is not in use. */
struct wait_target {
    __u8 kind, flags;
    __u16 name_size;
    __u16 port, own_port;
    __u8 address[16]; /* of the other end, in network order */
    char name[WAIT_TARGET_PATH_LIMIT + WAIT_TARGET_COMPONENT_LIMIT];
};

static inline __u32 wait_target_size(const struct wait_target *target)
{
    return __builtin_offsetof(struct wait_target, name) +
           (target->name_size < sizeof target->name ? target->name_size : sizeof target->name);
}
