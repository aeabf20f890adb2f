/* How many bytes one sampled allocation stands for. */
#pragma once

#include "common/base.h"

/* The JVM's gaps are exponential, so this is the size over the chance of being sampled. */
double alloc_weight(double size, double interval);
/*
 * JDK 11 takes the part of a sampled object that lay beyond the sampling point off the next gap,
 * where that is long enough. After an object near the interval in size, alloc_weight would be too
 * high by up to a third. `previous_size` is that of the thread's last sample, or 0.
 */
double alloc_weight_shortened(double size, double previous_size, double interval);
