#include "converters/load_tests/csv_rows.h"

#include <csv.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    GROWTH_BYTES = 1 << 16
};

struct reader {
    const struct csv_text *text;
    csv_row_handler *handler;
    void *context;
    struct error *err;
    int result;
    bool in_row;
    struct csv_row row;
    size_t used, room;
    char bytes[];
};

static void refuse_long_row(struct reader *r)
{
    r->result = error_say(r->err, -E2BIG,
                          "%s, line %u: the row has more than %d columns or %zu bytes; is a "
                          "quotation mark not closed?",
                          r->text->name, r->row.line, CSV_MAX_COLUMNS, r->text->max_row_bytes);
}

static void on_field(void *field, size_t length, void *context)
{
    struct reader *r = context;
    if (r->result)
        return;
    if (r->row.written == CSV_MAX_COLUMNS || length >= r->room - r->used) {
        refuse_long_row(r);
        return;
    }
    char *copy = r->bytes + r->used;
    if (length)
        memcpy(copy, field, length);
    copy[length] = '\0';
    r->used += length + 1;
    r->row.fields[r->row.written++] = copy;
    if (length)
        r->row.count = r->row.written;
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    struct reader *r = context;
    if (!r->result && r->row.count)
        r->result = r->handler(r->context, &r->row, r->err);
    r->row.count = r->row.written = r->used = 0;
    r->in_row = false;
}

/* libcsv would take a tab for a space even where it separates the fields. */
static int is_space(unsigned char c)
{
    return c == ' ';
}

static size_t line_length(const char *at, size_t left)
{
    size_t length = 0;
    while (length < left && at[length] != '\n' && at[length] != '\r')
        length++;
    if (length + 1 < left && at[length] == '\r' && at[length + 1] == '\n')
        length++;
    return length < left ? length + 1 : length;
}

static void feed(struct reader *r, struct csv_parser *parser, const char *bytes, size_t size)
{
    if (csv_parse(parser, bytes, size, on_field, on_row, r) != size && !r->result)
        r->result = error_set(r->err, -ENOMEM, "cannot read %s", r->text->name);
}

static void read_lines(struct reader *r, struct csv_parser *parser)
{
    const struct csv_text *text = r->text;
    size_t row_start = 0;
    uint32_t line = 1;
    for (size_t at = 0; at < text->size && !r->result; line++) {
        size_t length = line_length(text->bytes + at, text->size - at);
        if (!r->in_row) {
            r->row.line = line;
            row_start = at;
        }
        r->in_row = true;
        if (at + length - row_start > text->max_row_bytes)
            refuse_long_row(r);
        else
            feed(r, parser, text->bytes + at, length);
        at += length;
    }
    r->row.unfinished = true;
    if (r->in_row && !r->result)
        feed(r, parser, "\n", 1);
    if (r->in_row && !r->result)
        r->result = error_say(r->err, -EINVAL, "%s, line %u: a quotation mark is never closed",
                              text->name, r->row.line);
}

int csv_each_row(const struct csv_text *text, csv_row_handler *handler, void *context,
                 struct error *err)
{
    size_t room = min_u64(text->size + 1, text->max_row_bytes);
    struct reader *r = calloc(1, sizeof *r + room);
    struct csv_parser parser;
    if (!r || csv_init(&parser, CSV_REPALL_NL) != 0) {
        free(r);
        return error_set(err, -ENOMEM, "cannot read %s", text->name);
    }
    r->room = room;
    r->text = text;
    r->handler = handler;
    r->context = context;
    r->err = err;
    csv_set_delim(&parser, (unsigned char)text->separator);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, GROWTH_BYTES);
    read_lines(r, &parser);
    csv_free(&parser);
    int result = r->result;
    free(r);
    return result;
}
