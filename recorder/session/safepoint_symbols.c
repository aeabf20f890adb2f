#include "recorder/session/safepoint_symbols.h"

#include "native/elf/jvm_symbols.h"

void safepoint_symbols_find(const struct process *jvm, uint64_t addresses[SAFEPOINT_VARIABLE_COUNT])
{
    static const struct jvm_variable VARIABLES[SAFEPOINT_VARIABLE_COUNT] = {
        [SAFEPOINT_HEAP] = { "_ZN8Universe14_collectedHeapE", 8 },
        [SAFEPOINT_STATE] = { "_ZN20SafepointSynchronize6_stateE", 4 },
        [SAFEPOINT_BEGIN] = { "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE", 8 },
        [SAFEPOINT_REACHED] = { "_ZN16SafepointTracing28_last_safepoint_sync_time_nsE", 8 },
        [SAFEPOINT_END] = { "_ZN16SafepointTracing27_last_safepoint_end_time_nsE", 8 },
        [SAFEPOINT_TYPE] = { "_ZN16SafepointTracing13_current_typeE", 4 },
        [SAFEPOINT_NAMES] = { "_ZN12VM_Operation6_namesE", ANY_SIZE },
        [SAFEPOINT_TIMER] = { "_ZN14RuntimeService16_safepoint_timerE", 8 },
        [SAFEPOINT_APP_TIMER] = { "_ZN14RuntimeService10_app_timerE", 8 },
        [SAFEPOINT_TIMER_ORIGIN] = { "_ZL18initial_time_count", 8 },
        [SAFEPOINT_OPERATION] = { "_ZN8VMThread17_cur_vm_operationE", 8 },
    };
    (void)jvm_symbols_find_variables(jvm, VARIABLES, SAFEPOINT_VARIABLE_COUNT, addresses);
}
