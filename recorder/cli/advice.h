/* Tells a recording's advice from its warnings about lost or wrong data. */
#pragma once

#include <stdbool.h>

/*
 * Whether a warning only says what this machine or JVM allowed as the recording started, and how to
 * get more another time. It is printed then, and reports keep it, but it is not printed again each
 * time that the recording is read.
 */
bool is_start_up_advice(const char *warning);
