/*
 * Sends a probe's record with the calling thread's tid and stack. For JVMTI callbacks and native
 * methods, at any time. A body is at most 4 KB. False means dropped: the caller counts that.
 */
#pragma once

#include "common/base.h"

#include <jvmti.h>

bool agent_send_with_stack(uint32_t type, const void *body, size_t size);
/* With frames that JVMTI gave. More than agent_stack_depth of them mark the stack as too deep. */
bool agent_send_with_frames(const jvmtiFrameInfo *frames, uint32_t count, uint32_t type,
                            const void *body, size_t size);
/* The most frames that a stack keeps; 0 between recordings. */
uint32_t agent_stack_depth(void);
