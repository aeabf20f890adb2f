#include "native/elf/kallsyms.h"

#include "native/elf/symbols.h"
#include "native/process/background.h"
#include "native/process/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Code that the file does not list, such as a module loaded later, must not take a name from afar.
 */
#define LONGEST_FUNCTION (UINT64_C(128) << 10)

struct kallsyms {
    int fd;
    struct background loading;
    char *text;
    function_table functions;
};

/* Parses "address type name [module]", changing the line. */
static bool add_line(function_table *functions, char *line)
{
    char *at = NULL;
    uint64_t address = strtoull(line, &at, 16);
    if (address == 0 || strnlen(at, 4) < 4 || !strchr("tTwW", at[1]))
        return true;
    char *name = at + 3;
    if (strncmp(name, "__pfx_", strlen("__pfx_")) == 0) /* padding before each function */
        return true;
    name[1 + strcspn(name + 1, ".\t ")] = '\0'; /* a dot starts the suffix of a compiler's copy */
    struct function function = { .start = address,
                                 .end = address + min_u64(LONGEST_FUNCTION, ~address),
                                 .name = name,
                                 .unsized = true };
    return ARRAY_PUSH(*functions, function);
}

static void *read_symbols(void *argument)
{
    struct kallsyms *symbols = argument;
    char *rest = symbols->text = file_read_whole(symbols->fd, WHOLE_FILE_LIMIT, NULL);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!add_line(&symbols->functions, line)) {
            symbols->functions.count = 0; /* half a table would give wrong names */
            break;
        }
    }
    functions_finish(&symbols->functions);
    return NULL;
}

/* Some kernels begin with offsets of per-CPU data, the first of which are rightly 0. */
static bool shows_addresses(int fd)
{
    char head[4096];
    ssize_t size = pread(fd, head, sizeof head - 1, 0);
    head[size > 0 ? size : 0] = '\0';
    char *rest = head;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strtoull(line, NULL, 16) != 0)
            return true;
    }
    return false;
}

int kallsyms_load(struct kallsyms **out, struct error *err)
{
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "kernel frames have no names: cannot read /proc/kallsyms");
    if (!shows_addresses(fd)) {
        close(fd);
        return error_say(
            err, -EACCES,
            "kernel frames have no names, because /proc/kallsyms hides addresses: "
            "run as root with the SYSLOG capability, and kernel.kptr_restrict below 2");
    }
    struct kallsyms *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        close(fd);
        return error_set(err, -ENOMEM, "kernel frames have no names");
    }
    symbols->fd = fd;
    background_start(&symbols->loading, read_symbols, symbols);
    *out = symbols;
    return 0;
}

void kallsyms_free(struct kallsyms *symbols)
{
    if (!symbols)
        return;
    background_wait(&symbols->loading);
    free(symbols->functions.items);
    free(symbols->text);
    free(symbols);
}

const char *kallsyms_name(struct kallsyms *symbols, uint64_t address)
{
    background_wait(&symbols->loading);
    const struct function *function = functions_find(&symbols->functions, address);
    return function ? function->name : NULL;
}
