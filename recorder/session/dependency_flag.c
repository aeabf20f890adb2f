#include "recorder/session/dependency_flag.h"

#include "native/elf/jvm_symbols.h"

struct setting_dependency_flag dependency_flag_find(const struct process *jvm)
{
    static const struct jvm_variable FLAGS[] = {
        { "_ZN11JvmtiExport30_all_dependencies_are_recordedE", 1 },
        { "_ZN11JvmtiExport31_can_hotswap_or_post_breakpointE", 1 },
    };
    uint64_t addresses[ARRAY_SIZE(FLAGS)];
    if (!jvm_symbols_find_variables(jvm, FLAGS, ARRAY_SIZE(FLAGS), addresses))
        return (struct setting_dependency_flag){ 0 };
    return (struct setting_dependency_flag){ addresses[0], addresses[1] };
}
