#include "jvm/bytecode/method_edit.h"

void method_fail(struct method_edit *m, enum wrap_result result)
{
    if (m->result == WRAP_DONE)
        m->result = result;
}

uint32_t method_moved(struct method_edit *m, uint32_t pc)
{
    if (pc <= m->code_length && m->moved[pc] != NO_INSTRUCTION)
        return m->moved[pc];
    method_fail(m, WRAP_MALFORMED);
    return 0;
}
