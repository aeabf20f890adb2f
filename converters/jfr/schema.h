/*
 * The types in our recordings. Those named jdk.* have exactly the JDK's fields, because some tools
 * read them by position; what they have no field for is in a preceding everytick.Weighting.
 */
#pragma once

#include "converters/jfr/bytes.h"
#include "profile/profile.h"

enum {
    /* Raised only when older readers would misread a file: they skip new types and fields. */
    FORMAT_VERSION = 1,
    /* The checksum leaves out the header's size and offsets, which depend on it. */
    CHECKED_FROM = HEADER_START_NS,
};

/* The descriptor of a frame that has none: tools need one, and async-profiler writes this. */
#define NO_DESCRIPTOR "()L;"

enum type_id {
    T_BOOLEAN = 4,
    T_INT,
    T_LONG,
    T_STRING,
    T_LABEL,
    T_CATEGORY,
    T_CONTENT_TYPE,
    T_TIMESTAMP,
    T_TIMESPAN,
    T_DATA_AMOUNT,

    T_THREAD,
    T_CLASS,
    T_CLASS_LOADER,
    T_PACKAGE,
    T_SYMBOL,
    T_METHOD,
    T_FRAME_TYPE,
    T_STACK_FRAME,
    T_STACK_TRACE,
    T_THREAD_STATE,
    T_TRACK_NAME,
    T_ACTIVITY,

    T_EXECUTION_SAMPLE,
    T_ALLOCATION_SAMPLE,
    T_MONITOR_ENTER,
    T_GC_PAUSE,
    T_WEIGHTING,
    T_SAMPLE,
    T_WALL_SAMPLE,
    T_OFFCPU_WAIT,
    T_SPAN,
    T_UNMOUNT,
    T_RECORDING,
    T_TRACK,
    T_LOSS,
    T_WALK_ERROR,
    T_THREAD_TOTALS,
    T_SAFEPOINTS,
    T_COUNTER,
    T_SPAN_METHOD,
    T_WARNING,
    T_CHECKSUM,
    T_END
};

/* Appends the metadata event. */
void put_metadata(struct buffer *b);

/*
 * Frames have async-profiler's seven types, under its keys, because its converter fails on any
 * other. Our further types are "Native", and told apart by bits that no JVM sets in a method.
 */
enum {
    FRAME_TYPE_KEYS = 7
};

extern const char *const FRAME_TYPE_NAMES[FRAME_TYPE_KEYS];
extern const struct stored_frame_type {
    uint32_t key, modifiers;
} STORED_FRAME_TYPES[FRAME_TYPE_COUNT];

const char *track_kind_name(enum event_kind kind);
