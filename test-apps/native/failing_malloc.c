/*
 * For LD_PRELOAD. Fails one in FAIL_ONE_IN of the allocations made directly by the module whose
 * path contains FAIL_IN, in an order that FAIL_SEED fixes. Each failure adds a byte to FAIL_LOG.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <link.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static const char *module;
static uint64_t one_in;
static _Atomic uint64_t state;
static int log_fd = -1;

__attribute__((constructor)) static void configure(void)
{
    const char *rate = getenv("FAIL_ONE_IN"), *seed = getenv("FAIL_SEED"),
               *log = getenv("FAIL_LOG");
    if (!rate || !seed || !log)
        return;
    one_in = strtoull(rate, NULL, 10);
    state = strtoull(seed, NULL, 10);
    log_fd = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    module = getenv("FAIL_IN");
}

/* Unlike dladdr, _dl_find_object takes no lock. The program itself has an empty name. */
static bool is_in_module(void *address)
{
    struct dl_find_object found;
    if (_dl_find_object(address, &found) != 0)
        return false;
    const char *path = found.dlfo_link_map->l_name;
    return strstr(*path ? path : program_invocation_name, module) != NULL;
}

static bool fails(void *caller)
{
    if (!module || !is_in_module(caller))
        return false;
    uint64_t mixed = atomic_fetch_add(&state, 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 31)) * UINT64_C(0xbf58476d1ce4e5b9);
    if ((mixed >> 24) % one_in != 0 || write(log_fd, "x", 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

#define FAILS() fails(__builtin_return_address(0))

void *malloc(size_t size)
{
    return FAILS() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return FAILS() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return FAILS() ? NULL : __libc_realloc(ptr, size);
}

char *strdup(const char *s)
{
    size_t size = strlen(s) + 1;
    char *copy = FAILS() ? NULL : __libc_malloc(size);
    return copy ? memcpy(copy, s, size) : NULL;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    return FAILS() ? MAP_FAILED : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}
