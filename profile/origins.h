/* Which JVMs a merged profile's chunks came from, and when each was being recorded. */
#pragma once

#include "profile/profile.h"

/* The JVM at an index of `jvms`. A chunk has just its own, at 0. */
struct jvm_process profile_jvm(const struct profile *p, uint32_t index);
size_t profile_jvm_count(const struct profile *p);

/* Finds a JVM of `from` among those of `into`, or adds it. Returns its index there. */
uint32_t origins_add_jvm(struct profile *into, const struct profile *from, uint32_t index);
/* Joins it to the periods that it touches. Returns how much of it its JVM had already. */
uint64_t origins_add_period(struct profile *into, struct period period);
/* Warns when the profile holds several JVMs, or time that was not recorded. */
void origins_warn(struct profile *p);
