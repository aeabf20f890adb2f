#include "agent/runtime/resources.h"

#include <sys/mman.h>
#include <unistd.h>

void *map_zeroed(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* Most of it is never touched, and a huge page would make it count. */
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

uint32_t machine_cpu_count(void)
{
    long count = sysconf(_SC_NPROCESSORS_CONF);
    return count > 0 ? count : 1;
}
