/* The StackMapTable of a wrapped method (JVMS 4.7.4). */
#pragma once

#include "jvm/bytecode/method_edit.h"

/* Writes the attribute's content from the original's, with offsets moved and the token added. */
void method_put_stack_map(struct method_edit *m, struct byte_reader *in);
