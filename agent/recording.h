/*
 * A recording from start to end.
 *
 * It has three threads. The control thread attaches to the JVM for the JVMTI calls at either end,
 * and for a census. The link's thread moves records to and from the recorder, and the sampler's
 * keeps time. Those two never attach, so no safepoint stops them.
 */
#pragma once

#include "common/error.h"

#include <jvmti.h>

/* Gets the JVMTI environment, once. `on_init` is for -agentpath, and otherwise NULL. */
MUST_CHECK int recording_connect_jvm(jvmtiEventVMInit on_init, struct error *err);
/*
 * After flags_claim_recording. Takes over the socket and the claim, even on failure, of which it
 * tells the recorder. `holds_exit` says that the recorder was launched by us and may die with the
 * JVM, whose exit must therefore wait for the file.
 */
void recording_begin(int socket, bool holds_exit);
