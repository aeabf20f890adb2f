/* Finds `synchronized` blocks in a method's bytecodes. */
#pragma once

#include "jvm/bytecode/bytes.h"

/* Whether the instruction at `position` lies in one. */
bool code_holds_monitor(struct byte_reader code, uint32_t position);
