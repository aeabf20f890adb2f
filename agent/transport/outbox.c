#include "agent/transport/outbox.h"

#include "agent/runtime/resources.h"
#include "common/text/text.h"

#include <stdarg.h>
#include <sys/mman.h>

enum {
    LEAST_SIZE = 4 << 20,
    SIZE_PER_CPU = 64 << 10
};

size_t outbox_size_for(uint32_t cpus)
{
    size_t size = LEAST_SIZE;
    while (size < (size_t)cpus * SIZE_PER_CPU)
        size *= 2;
    return size;
}

struct outbox *outbox_open(void)
{
    size_t size = outbox_size_for(machine_cpu_count());
    struct outbox *outbox = map_zeroed(sizeof *outbox + size);
    if (!outbox)
        return NULL;
    outbox->ring.words = (void *)(outbox + 1);
    outbox->ring.size = size;
    gate_open(&outbox_gate, outbox);
    return outbox;
}

void outbox_close(struct outbox *outbox)
{
    if (outbox && gate_close(&outbox_gate))
        munmap(outbox, sizeof *outbox + outbox->ring.size);
}

bool outbox_send_exiting(void)
{
    struct outbox *outbox = gate_enter(&outbox_gate);
    if (!outbox)
        return false;
    (void)ring_push(&outbox->ring, STREAM_EXITING, NULL, 0, RING_CONTROL);
    gate_leave(&outbox_gate);
    return true;
}

void agent_warn(const char *format, ...)
{
    struct text text = { 0 };
    va_list args;
    va_start(args, format);
    text_vadd(&text, format, args);
    va_end(args);

    struct outbox *outbox = gate_enter(&outbox_gate);
    if (outbox) {
        (void)outbox_send_notice(outbox, STREAM_WARNING, text.chars, text.length);
        gate_leave(&outbox_gate);
    }
}
