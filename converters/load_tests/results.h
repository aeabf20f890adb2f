/* What the readers of load generators' files share: the text, and where its requests go. */
#pragma once

#include "common/array.h"
#include "common/error.h"
#include "common/text/date.h"

/* One request, as its file gives it. */
struct result {
    uint64_t start, duration; /* in nanoseconds; the start is since the epoch */
    uint32_t line;
    const char *label;   /* lasts for the call only; "" when there is none */
    bool is_transaction; /* JMeter's sum of several requests */
};

struct results {
    /* Given by the caller. */
    const char *name; /* of the file, for messages */
    const char *bytes;
    size_t size;
    uint64_t from, to; /* the recording, which settles dates that can be read in several ways */
    int (*on_request)(void *context, const struct result *result, struct error *err);
    void *context;

    /* Filled in by the reader. */
    const char *source; /* "JMeter", "k6"...; static */
    bool whole_seconds; /* the times have no finer digits */
    bool keeps_transactions;
    uint64_t requests, transactions, bad_rows;
    char first_bad[256];    /* "line 7 has ..." */
    ARRAY_OF(char *) notes; /* sentences on how the file was read; the caller frees them */
    bool out_of_memory;
};

enum {
    LONGEST_REQUEST_S = 7 * 24 * 3600
};

/* Hands a request to the caller, or counts it as left out. 0 or -errno. */
MUST_CHECK int results_add(struct results *r, const struct result *result, struct error *err);
/* Counts a row that cannot be read. The words follow "line 7 ". */
PRINTF_LIKE(3, 4) void results_bad_row(struct results *r, uint32_t line, const char *format, ...);
/* A few bad rows, such as a total or a line cut short, can be left out. More is a misreading. */
MUST_CHECK int results_check_bad_rows(const struct results *r, uint64_t good, struct error *err);
PRINTF_LIKE(2, 3) void results_note(struct results *r, const char *format, ...);

/* A line of the text, without its LF, CRLF or CR. */
struct line {
    const char *at;
    size_t length;
    uint32_t number;
};

/* Moves to the next line that is not blank. Start with a zeroed one. False at the end. */
bool results_next_line(const struct results *r, struct line *line);
/* Reads a field that is all digits as so many of `unit_ns`. False too if that overflows. */
MUST_CHECK bool whole_number_ns(const char *text, size_t length, uint64_t unit_ns, uint64_t *ns);
