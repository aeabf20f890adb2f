/* What the parts of the JFR reader share. It goes by each chunk's metadata, never by position. */
#pragma once

#include "converters/input.h"
#include "converters/jfr/metadata.h"

struct jfr_chunk {
    const uint8_t *data;
    size_t size; /* as far as the file has it */
    uint64_t start_ns, start_ticks, ticks_per_s;
    struct metadata metadata;
    struct jfr_type *strings; /* the pool of STRING_POOLED */
    bool own;                 /* everytick wrote it */
    size_t damage;            /* the offset of the first bytes that made no sense, or 0 */
    /* Frames by their method's key, line and type. */
    struct key_set frame_keys;
    ARRAY_OF(frame_id) frames;
};

/* One struct's fields. A string, array or inner struct is given by its offset in the chunk. */
struct record {
    const struct jfr_type *type;
    size_t offset;
    uint64_t values[1 + MAX_FIELDS];
};

/* What lasts from chunk to chunk of one recording. A zeroed one is at its start. */
struct jfr_recording {
    bool begun, own;
    struct key_set threads; /* numbers them as the profile does */

    uint64_t next_chunk;
    bool ended, out_of_memory;
    struct track *weighted; /* with `weighting`: what the JDK's events stand for */
    struct event weighting;
    uint64_t copies, copies_left;

    /* Of other tools' recordings. */
    bool async_profiler;
    string_id sampled_event;
    uint64_t interval, wall_interval;
    uint64_t lost_samples;
    struct key_set collections;
    ARRAY_OF(string_id) causes;           /* by number in `collections` */
    ARRAY_OF(uint32_t) pause_collections; /* for each of the profile's pauses */
    struct track *cpu;
};

struct jfr_reader {
    struct input *in;
    struct profile *p;     /* the recording at hand */
    struct profile *whole; /* those before it, when files were joined; `p` at first */
    struct jfr_chunk chunk;
    struct jfr_recording recording;
    /* Steps of decoding left. Each byte read adds some, so that no file takes more than linear
     * time. */
    int64_t budget;
    uint64_t reach; /* the offset up to which bytes have been added to it */
    bool checksum_failed;
    uint64_t format_version; /* 0 in another tool's chunk */
    uint64_t orphans;        /* the chunk's events whose track is unknown */
    uint64_t damaged;        /* places */
    struct error first_damage;
    int failure; /* -errno, with `err` set, to give up */
    struct error *err;
    ARRAY_OF(frame_id) path;
};

/* reader.c */

/* Gives up, unless it has. The message follows the file's name. */
PRINTF_LIKE(2, 3) void reader_refuse(struct jfr_reader *r, const char *format, ...);
/* Adds to the track, which may be NULL, within the limit on events. */
void reader_add_event(struct jfr_reader *r, struct track *track, const struct event *event);
/* Puts the recording at hand aside, so that another can begin. */
void reader_next_recording(struct jfr_reader *r);

/* values.c */

/* Decodes a struct. The cursor goes bad if it cannot. */
void get_record(struct jfr_reader *r, struct cursor *c, const struct jfr_type *type,
                struct record *out);
/* Indexes the pools of an event, from after its type. False if it is damaged. */
bool index_pools(struct jfr_reader *r, struct cursor c);

/* NULL when the record's type has no such field. */
static inline const struct jfr_field *field_of(const struct record *record, enum field_name name)
{
    uint8_t slot = record->type->slots[name];
    return slot ? &record->type->fields.items[slot - 1] : NULL;
}

/* Like the functions below, 0 when there is no such field. */
static inline uint64_t number_of(const struct record *record, enum field_name name)
{
    return record->values[record->type->slots[name]];
}

/* The pool entry that a field refers to, or NULL. */
struct constant *constant_of(const struct record *record, enum field_name name);
/* Starts to load what constant_of() will read for each record, so that the cache misses overlap. */
void prefetch_constants(const struct record *records, size_t count, enum field_name name);
/* Decodes the entry that constant_of() found. */
void get_constant(struct jfr_reader *r, const struct record *record, enum field_name name,
                  const struct constant *constant, struct record *out);
/* A cursor at an array's first element. *count is 0 unless the field is an array of structs. */
struct cursor structs_of(struct jfr_reader *r, const struct record *record, enum field_name name,
                         size_t *count);
/* A string, or a symbol or other constant that has a name. */
string_id string_of(struct jfr_reader *r, const struct record *record, enum field_name name);
const char *chars_of(struct jfr_reader *r, const struct record *record, enum field_name name);
bool is_null(const struct jfr_reader *r, const struct record *record, enum field_name name);
/* Nanoseconds: of a field in ticks, and of the event's start since the epoch. */
uint64_t timespan_of(const struct jfr_reader *r, const struct record *record, enum field_name name);
uint64_t start_of(const struct jfr_reader *r, const struct record *event);

/* constants.c */

thread_id thread_of(struct jfr_reader *r, const struct record *record, enum field_name name);
stack_id stack_of(struct jfr_reader *r, const struct record *record, enum field_name name);
/* The FRAME_CLASS of a class. */
frame_id class_of(struct jfr_reader *r, const struct record *record, enum field_name name);
/* An event with its time, duration, thread and stack, its class as the leaf, and a count of 1. */
struct event event_of(struct jfr_reader *r, const struct record *record);

/* own_events.c and other_events.c. The tables end with a NULL type. */

extern const struct handler OWN_HANDLERS[], OTHER_HANDLERS[];
void finish_own_recording(struct jfr_reader *r);
void finish_other_recording(struct jfr_reader *r);
