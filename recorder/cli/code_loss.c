#include "recorder/cli/code_loss.h"

#include "common/protocol/code_keeping.h"
#include "jvm/attach/flags.h"
#include "jvm/attach/jvms.h"
#include "native/elf/elf_file.h"
#include "native/elf/module_files.h"
#include "recorder/session/dependency_flag.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct agents {
    const struct process *jvm;
    bool has_older;
};

static void check_agent(void *context, const struct mapping *mapping)
{
    static const char NAME[] = "libeverytick";
    struct agents *agents = context;
    if (!mapping->executable || strncmp(mapping->name, NAME, strlen(NAME)) != 0)
        return;
    int fd = module_file_open(agents->jvm, mapping);
    Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    GElf_Shdr header;
    const Elf_Data *texts = elf ? elf_file_data(elf_file_section(elf, ".rodata", &header)) : NULL;
    agents->has_older |= texts && !memmem(texts->d_buf, texts->d_size, DISCARD_CLASS_PREFIX,
                                          strlen(DISCARD_CLASS_PREFIX));
    elf_end(elf);
    if (fd >= 0)
        close(fd);
}

static bool is_on(const struct process *jvm, const char *flag)
{
    return jvm_flag(jvm, flag).state == FLAG_ON;
}

static const char *find_reason(const struct process *jvm)
{
    uint32_t version = jvm_java_version(jvm);
    if (version >= HOTSPOT_KEEPS_CODE_SINCE)
        return NULL;
    struct agents agents = { .jvm = jvm };
    (void)process_each_mapping(jvm, check_agent, &agents);
    if (agents.has_older)
        return OLDER_AGENT_REASON;
    if (version && !can_keep_code_of(version))
        return UNKNOWN_JDK_REASON;
    if (is_on(jvm, "ArchiveClassesAtExit") || is_on(jvm, "AutoCreateSharedArchive") ||
        is_on(jvm, "RecordDynamicDumpInfo"))
        return CLASS_ARCHIVE_REASON;
    if (is_on(jvm, "EnableJVMCI") || is_on(jvm, "UseJVMCICompiler") || is_on(jvm, "AOTLibrary"))
        return OTHER_COMPILER_REASON;
    return dependency_flag_find(jvm).flag ? NULL : NO_SYMBOLS_REASON;
}

bool code_loss_is_likely(const struct process *jvm, struct error *why)
{
    const char *reason = find_reason(jvm);
    if (reason)
        (void)error_say(why, 0, DISCARDS_CODE_WARNING, reason);
    return reason != NULL;
}
