#include "native/elf/jvm_symbols.h"

#include "common/text/printable.h"
#include "native/elf/elf_file.h"
#include "native/elf/module_files.h"
#include "native/elf/symbols.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

void jvm_symbols_explain(const struct mapping *libjvm, struct error *why)
{
    /* Root reads a deleted file through /proc, so for root only stripping can be the cause. */
    bool out_of_reach = libjvm->deleted && geteuid() != 0;
    (void)error_say(
        why, -ENODATA,
        "libjvm.so has no symbols%s: the JVM's own functions have no names, and in wall "
        "and offcpu a wait inside the JVM counts as GC if it meets a pause and is "
        "otherwise unknown, so allocation stalls and other safepoints are missed. %s "
        "(%s)",
        out_of_reach ? ", as it was replaced on disk" : "",
        out_of_reach ? "Record as root, or restart the JVM"
                     : "Install this JDK's debug symbols, such as Debian's openjdk-N-dbg",
        libjvm->path);
    (void)text_make_printable(why->message, sizeof why->message, ONE_LINE);
}

/* Gives `use` the file that has libjvm.so's symbols, or NULL if there is none. */
struct search {
    const struct process *process;
    void (*use)(void *context, const struct mapping *libjvm, Elf *symbols);
    void *context;
    bool found;
};

static void search_mapping(void *context, const struct mapping *mapping)
{
    struct search *search = context;
    if (search->found || !mapping->executable || strcmp(mapping->name, "libjvm.so") != 0)
        return;
    search->found = true;
    int fd = module_file_open(search->process, mapping);
    Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    GElf_Shdr header;
    if (elf && !elf_file_section(elf, ".symtab", &header)) {
        int debug_fd = debug_file_open(search->process, mapping->path, elf);
        elf_end(elf);
        close(fd);
        fd = debug_fd;
        elf = fd < 0 ? NULL : elf_file_open(fd);
    }
    search->use(search->context, mapping, elf);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

struct check {
    struct error *why;
    bool missing;
};

static void check_symbols(void *context, const struct mapping *libjvm, Elf *symbols)
{
    struct check *check = context;
    check->missing = !symbols;
    if (check->missing)
        jvm_symbols_explain(libjvm, check->why);
}

bool jvm_symbols_missing(const struct process *process, struct error *why)
{
    struct check check = { .why = why };
    struct search search = { .process = process, .use = check_symbols, .context = &check };
    (void)process_each_mapping(process, search_mapping, &search);
    return check.missing;
}

struct lookup {
    const struct jvm_variable *variables;
    size_t count, found;
    uint64_t *addresses;
};

static void look_up(void *context, const struct mapping *libjvm, Elf *symbols)
{
    (void)libjvm;
    struct lookup *lookup = context;
    for (size_t i = 0; symbols && i < lookup->count; i++) {
        lookup->addresses[i] =
            symtab_find_variable(symbols, lookup->variables[i].name, lookup->variables[i].size);
        lookup->found += lookup->addresses[i] != 0;
    }
}

bool jvm_symbols_find_variables(const struct process *process, const struct jvm_variable *variables,
                                size_t count, uint64_t *addresses)
{
    memset(addresses, 0, count * sizeof *addresses);
    struct lookup lookup = { .variables = variables, .count = count, .addresses = addresses };
    struct search search = { .process = process, .use = look_up, .context = &lookup };
    (void)process_each_mapping(process, search_mapping, &search);
    return lookup.found == count;
}
