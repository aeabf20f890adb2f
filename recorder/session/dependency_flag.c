#include "recorder/session/dependency_flag.h"

#include "native/elf/jvm_symbols.h"

struct setting_dependency_flag dependency_flag_find(const struct process *jvm)
{
    static const char *const NAMES[] = {
        "_ZN11JvmtiExport30_all_dependencies_are_recordedE",
        "_ZN11JvmtiExport31_can_hotswap_or_post_breakpointE",
    };
    uint64_t addresses[ARRAY_SIZE(NAMES)];
    if (!jvm_symbols_find_bytes(jvm, NAMES, ARRAY_SIZE(NAMES), addresses))
        return (struct setting_dependency_flag){ 0 };
    return (struct setting_dependency_flag){ addresses[0], addresses[1] };
}
