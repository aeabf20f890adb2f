/*
 * Gets rid of the compiled code that would go on running the old version of a class, because it was
 * compiled before any agent came, and HotSpot did not note what it had inlined.
 *
 * A compilation that was under way when our agent came is thrown away by the JVM
 * (jvmti_state_changed in ci/ciEnv.cpp), and every later one has its dependencies, but
 * for what C1 inlines through a method handle.
 */
#pragma once

#include "agent/probes/span/loaded.h"
#include "common/array.h"

enum {
    /* From here on, a redefinition discards each nmethod that names a method of the class, with or
     * without a dependency: JDK-8139551, has_evol_metadata in code/compiledMethod.cpp. */
    HOTSPOT_READS_METADATA_SINCE = 13
};

typedef ARRAY_OF(jclass) retransformed_list;

/*
 * With the dependency flag true, and before `classes` are retransformed. Copies that have left no
 * trace are looked for only `with_callers`: they are of the original code, so restoring needs none
 * discarded. Any of `all` that it retransforms for that are added to `own`. Returns NULL, or why it
 * could not be done.
 */
const char *stale_code_discard(const struct loaded_classes *all, const jclass *classes,
                               size_t count, bool with_callers, retransformed_list *own);
