#include "common/memory.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool read_by_syscall(uintptr_t address, void *out, size_t size)
{
    struct iovec to = { out, size };
    struct iovec from = { (void *)address, size };
    return syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1, &from, 1, 0) == (long)size;
}

struct guarded_word memory_load_by_syscall(uintptr_t address)
{
    uintptr_t value = 0;
    bool ok = read_by_syscall(address, &value, sizeof value);
    return (struct guarded_word){ ok ? value : 0, ok };
}

bool memory_read(const struct memory *mem, uintptr_t address, void *out, size_t size)
{
    if (mem->by_syscall)
        return read_by_syscall(address, out, size);

    /* Aligned words never cross into a page that the range does not touch. */
    for (char *to = out; size > 0;) {
        size_t skip = address % sizeof(uintptr_t);
        size_t take = min_u64(sizeof(uintptr_t) - skip, size);
        struct guarded_word word = memory_load_guarded(address - skip);
        if (!word.ok)
            return false;
        memcpy(to, (char *)&word.value + skip, take);
        to += take;
        address += take;
        size -= take;
    }
    return true;
}
