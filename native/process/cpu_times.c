#include "native/process/cpu_times.h"

#include "native/process/proc_text.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    /* The words of a line "cpu3 user nice system idle iowait irq softirq steal". */
    WORD_IDLE = 4,
    WORD_IOWAIT = 5,
    WORD_STEAL = 8,
    MAX_CPUS = 8192, /* the highest NR_CPUS that Linux allows */
};

struct cpu_times cpu_times_parse(const char *text, const cpu_set_t *allowed, size_t size)
{
    struct cpu_times times = { 0 };
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    for (const char *line = proc_after(text, "\ncpu"); *line; line = proc_after(line, "\ncpu")) {
        if (!isdigit((unsigned char)*line) || !CPU_ISSET_S(proc_number(line, 0), size, allowed))
            continue;
        times.cpus++;
        times.idle_ns += (proc_number(line, WORD_IDLE) + proc_number(line, WORD_IOWAIT)) * tick_ns;
        times.stolen_ns += proc_number(line, WORD_STEAL) * tick_ns;
    }
    return times;
}

struct cpu_times cpu_times_read(const struct process *process)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(process->pid, sizeof allowed, allowed) != 0)
        return (struct cpu_times){ 0 };
    char *text = file_read_at(AT_FDCWD, "/proc/stat");
    struct cpu_times times = cpu_times_parse(text, allowed, sizeof allowed);
    free(text);
    return times;
}
