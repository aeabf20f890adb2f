/*
 * Wrapping one method's Code attribute.
 *
 * A prologue stores the token in a new local above all others, a call of exit goes before each
 * return, and a catch-all handler at the end calls exit and rethrows. Every insertion is a multiple
 * of four bytes, so switches keep their padding and no instruction changes its size.
 *
 * Our handler comes last in the exception table. The handlers that release monitors catch
 * everything and come first, so ours is only reached with no monitor held; were it otherwise, the
 * JIT would find monitors unbalanced and refuse the method.
 */
#pragma once

#include "jvm/bytecode/method_edit.h"

/* Of the instruction that `in` begins with, which is at `pc`. SIZE_MAX for what is none. */
size_t instruction_length(struct byte_reader in, uint32_t pc);
/* Writes the added constants, of which the first gets the index `first`. */
void method_put_constants(struct byte_writer *out, uint32_t first, enum wrap_style style);
/* Writes the new attribute's content. Unless it returns WRAP_DONE, take that back. */
enum wrap_result method_wrap(struct class_edit *class, const struct class_method *method,
                             uint32_t site, struct byte_reader code);
