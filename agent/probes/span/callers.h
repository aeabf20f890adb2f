/*
 * Finds the methods whose compiled code may hold a copy of a timed method without naming it.
 *
 * Debug information names an inlined method only where its code can call, allocate, trap or stop
 * for a safepoint. Arithmetic and getters need none of that, and so leave no trace. Their callers
 * are found in the bytecode instead, and those callers' callers, for as long as the whole chain
 * makes so few calls that it could have vanished too.
 */
#pragma once

#include "agent/probes/span/loaded.h"
#include "jvm/layout/instance_klass.h"

/*
 * Appends to `marks` the addresses of those callers of the methods that the patterns name in
 * `timed`, and of classes whose mention in compiled code can stand for such a call. False when the
 * search could not be finished.
 */
MUST_CHECK bool callers_find(const struct loaded_classes *all, const jclass *timed, size_t count,
                             address_list *marks);
