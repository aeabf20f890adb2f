#include "native/elf/jvm_symbols.h"

#include "common/text/printable.h"
#include "native/elf/elf_file.h"
#include "native/elf/module_files.h"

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

struct search {
    const struct process *process;
    struct error *why;
    bool found, missing;
};

static bool has_symbols(const struct process *process, const struct mapping *mapping, Elf *elf)
{
    GElf_Shdr header;
    if (elf_file_section(elf, ".symtab", &header))
        return true;
    int debug_fd = debug_file_open(process, mapping->path, elf);
    if (debug_fd >= 0)
        close(debug_fd);
    return debug_fd >= 0;
}

static void check_mapping(void *context, const struct mapping *mapping)
{
    struct search *search = context;
    if (search->found || !mapping->executable || strcmp(mapping->name, "libjvm.so") != 0)
        return;
    search->found = true;
    int fd = module_file_open(search->process, mapping);
    Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    search->missing = !elf || !has_symbols(search->process, mapping, elf);
    if (search->missing)
        jvm_symbols_explain(mapping, search->why);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

bool jvm_symbols_missing(const struct process *process, struct error *why)
{
    struct search search = { .process = process, .why = why };
    (void)process_each_mapping(process, check_mapping, &search);
    return search.missing;
}
