/* The tables of a method that do not affect how it runs: lines, variables and annotations. */
#pragma once

#include "jvm/bytecode/method_edit.h"

/* Each of these writes an attribute's content from the original's, with offsets moved. */
void method_put_lines(struct method_edit *m, struct byte_reader *in);
void method_put_variables(struct method_edit *m, struct byte_reader *in);
void method_put_type_annotations(struct method_edit *m, struct byte_reader *in);

/* Whether a RuntimeVisibleAnnotations attribute marks its method as an intrinsic of the JIT. */
bool annotations_mark_intrinsic(const struct constant_pool *pool, struct byte_reader in);
