#include "native/elf/module_files.h"

#include "native/elf/elf_file.h"
#include "native/process/process_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    COPY_STEP = 1 << 16,
    MAX_BUILD_ID = 64
};
#define CHECKSUM_LIMIT (INT64_C(2) << 30)

struct identity_search {
    uintptr_t address;
    const struct mapping *wanted;
    bool same;
};

static void compare_identity(void *context, const struct mapping *ours)
{
    struct identity_search *search = context;
    if (ours->start == search->address)
        search->same =
            ours->inode == search->wanted->inode && ours->device == search->wanted->device;
}

static bool is_mapped_file(int fd, const struct mapping *mapping)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
        status.st_dev == mapping->device)
        return true;
    /* Overlayfs and btrfs number a file differently in the mappings: see how ours would look. */
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    struct identity_search search = { .address = (uintptr_t)page, .wanted = mapping };
    struct process self;
    struct error ignored;
    if (process_open(getpid(), &self, &ignored) == 0) {
        (void)process_each_mapping(&self, compare_identity, &search);
        process_close(&self);
    }
    munmap(page, 1);
    return search.same;
}

static int keep_if_mapped(int fd, const struct mapping *mapping)
{
    if (fd < 0 || is_mapped_file(fd, mapping))
        return fd;
    close(fd);
    return -ESTALE;
}

static int open_proc_link(const struct process *process, const char *name)
{
    int fd = openat(process->proc_fd, name, O_PATH | O_CLOEXEC);
    return fd < 0 ? -errno : process_reopen_regular(fd);
}

struct memory_copy {
    const struct mapping *file;
    int memory_fd, image_fd;
    uint64_t copied;
};

static void copy_mapping(void *context, const struct mapping *mapping)
{
    struct memory_copy *copy = context;
    if (mapping->inode != copy->file->inode || mapping->device != copy->file->device)
        return;
    char block[COPY_STEP];
    for (uint64_t at = 0; at < mapping->end - mapping->start && copy->copied < ELF_SECTION_LIMIT;) {
        ssize_t got =
            pread(copy->memory_fd, block, min_u64(sizeof block, mapping->end - mapping->start - at),
                  (off_t)(mapping->start + at));
        if (got <= 0 || mapping->offset + at > ELF_SECTION_LIMIT ||
            pwrite(copy->image_fd, block, (size_t)got, (off_t)(mapping->offset + at)) != got)
            return;
        at += (uint64_t)got;
        copy->copied += (uint64_t)got;
    }
}

/* Section headers are not loaded, so the copy must not claim to have any. */
static bool forget_sections(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

static int copy_from_memory(const struct process *process, const struct mapping *mapping)
{
    struct memory_copy copy = { .file = mapping };
    copy.memory_fd = openat(process->proc_fd, "mem", O_RDONLY | O_CLOEXEC);
    if (copy.memory_fd < 0)
        return -errno;
    int rc = copy.image_fd = memfd_create("everytick-module", MFD_CLOEXEC);
    if (rc < 0) {
        rc = -errno;
    } else if (process_each_mapping(process, copy_mapping, &copy) < 0 ||
               !forget_sections(copy.image_fd)) {
        close(copy.image_fd);
        rc = -EIO;
    }
    close(copy.memory_fd);
    return rc;
}

/* The kernel gives every 64-bit process the same one, so ours will do. */
static int copy_vdso(void)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image)
        return -ENOENT;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    int fd = memfd_create("everytick-vdso", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (write(fd, image, size) == (ssize_t)size)
        return fd;
    close(fd);
    return -EIO;
}

struct link_name {
    char text[48];
};

static struct link_name link_of(const struct mapping *mapping)
{
    struct link_name name;
    (void)snprintf(name.text, sizeof name.text, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
                   mapping->end);
    return name;
}

bool module_file_has_left(const struct process *process, const struct mapping *mapping)
{
    char path[PATH_MAX];
    if (mapping->inode == 0)
        return false;
    ssize_t length = readlinkat(process->proc_fd, link_of(mapping).text, path, sizeof path - 1);
    if (length < 0)
        return errno == ENOENT;
    path[length] = '\0';
    return !strstr(path, mapping->path);
}

int module_file_open(const struct process *process, const struct mapping *mapping)
{
    if (mapping->inode == 0)
        return copy_vdso();
    int fd = keep_if_mapped(process_open_regular(process, mapping->path), mapping);
    if (fd >= 0 || fd == -EMFILE)
        return fd;
    int other = keep_if_mapped(open_proc_link(process, link_of(mapping).text), mapping);
    if (other < 0)
        other = keep_if_mapped(open_proc_link(process, "exe"), mapping);
    if (other < 0)
        other = copy_from_memory(process, mapping);
    return other < 0 ? fd : other;
}

/* What a debug file must match: the build id where there is one, or else the link's checksum. */
struct debug_key {
    char build_id[2 * MAX_BUILD_ID + 1];
    GElf_Word checksum;
};

static void read_build_id(Elf *elf, struct debug_key *key)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type == SHT_NOTE && header.sh_size > COPY_STEP))
            return;
    }
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < size && size <= MAX_BUILD_ID; i++)
        (void)snprintf(key->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

static bool checksum_matches(int fd, GElf_Word wanted)
{
    uint8_t block[COPY_STEP];
    uLong checksum = crc32(0, NULL, 0);
    ssize_t got = 0;
    for (off_t at = 0; at < CHECKSUM_LIMIT && (got = pread(fd, block, sizeof block, at)) > 0;
         at += got)
        checksum = crc32(checksum, block, (uInt)got);
    return got == 0 && checksum == wanted;
}

static int keep_if_matching(int fd, const struct debug_key *key)
{
    if (fd < 0)
        return fd;
    Elf *elf = elf_file_open(fd);
    GElf_Shdr header;
    bool matches = elf && elf_file_section(elf, ".symtab", &header);
    if (matches && key->build_id[0]) {
        struct debug_key found = { 0 };
        read_build_id(elf, &found);
        matches = strcmp(found.build_id, key->build_id) == 0;
    } else if (matches) {
        matches = checksum_matches(fd, key->checksum);
    }
    elf_end(elf);
    if (matches)
        return fd;
    close(fd);
    return -ESTALE;
}

/* Looks under /usr/lib/debug in the process's root, and then in ours. */
static int open_installed(const struct process *process, const char *name,
                          const struct debug_key *key)
{
    char path[PATH_MAX];
    if (strstr(name, "/../") ||
        snprintf(path, sizeof path, "/usr/lib/debug%s", name) >= (int)sizeof path)
        return -ENOENT;
    int fd = keep_if_matching(process_open_regular(process, path), key);
    if (fd >= 0)
        return fd;
    fd = open(path, O_PATH | O_CLOEXEC);
    return fd < 0 ? -errno : keep_if_matching(process_reopen_regular(fd), key);
}

static const char *read_debug_link(Elf *elf, struct debug_key *key)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_file_data(elf_file_section(elf, ".gnu_debuglink", &header));
    if (!data || data->d_size <= sizeof key->checksum)
        return NULL;
    const char *name = data->d_buf;
    size_t room = data->d_size - sizeof key->checksum;
    memcpy(&key->checksum, name + room, sizeof key->checksum);
    return strnlen(name, room) < room && !strchr(name, '/') ? name : NULL;
}

int debug_file_open(const struct process *process, const char *path, Elf *elf)
{
    struct debug_key key = { 0 };
    read_build_id(elf, &key);
    const char *link = read_debug_link(elf, &key);
    char name[PATH_MAX];
    int fd = -ENOENT;
    if (key.build_id[0]) {
        (void)snprintf(name, sizeof name, "/.build-id/%.2s/%s.debug", key.build_id,
                       key.build_id + 2);
        fd = open_installed(process, name, &key);
    }
    if (fd >= 0 || !link || path[0] != '/')
        return fd;
    int folder = (int)(basename(path) - path);
    (void)snprintf(name, sizeof name, "%.*s.debug/%s", folder, path, link);
    fd = keep_if_matching(process_open_regular(process, name), &key);
    (void)snprintf(name, sizeof name, "%.*s%s", folder, path, link);
    if (fd < 0)
        fd = keep_if_matching(process_open_regular(process, name), &key);
    return fd < 0 ? open_installed(process, name, &key) : fd;
}
