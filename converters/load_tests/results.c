#include "converters/load_tests/results.h"

#include "common/text/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int results_add(struct results *r, const struct result *result, struct error *err)
{
    if (result->duration >= LONGEST_REQUEST_S * NS_PER_S) {
        results_bad_row(r, result->line, "has a duration that is not from 0 to a week");
        return 0;
    }
    if (result->is_transaction && !r->keeps_transactions) {
        r->transactions++;
        return 0;
    }
    r->requests++;
    return r->on_request(r->context, result, err);
}

void results_bad_row(struct results *r, uint32_t line, const char *format, ...)
{
    if (r->bad_rows++)
        return;
    int length = snprintf(r->first_bad, sizeof r->first_bad, "line %u ", line);
    va_list args;
    va_start(args, format);
    (void)text_format_at(r->first_bad, sizeof r->first_bad, (size_t)length, format, args);
    va_end(args);
}

int results_check_bad_rows(const struct results *r, uint64_t good, struct error *err)
{
    if (r->bad_rows && (!good || r->bad_rows > 3 + good / 10))
        return error_say(err, -EINVAL, "%s: %s", r->name, r->first_bad);
    return 0;
}

void results_note(struct results *r, const char *format, ...)
{
    char *note;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&note, format, args);
    va_end(args);
    if (length >= 0 && ARRAY_PUSH(r->notes, note))
        return;
    if (length >= 0)
        free(note);
    r->out_of_memory = true;
}

bool results_next_line(const struct results *r, struct line *line)
{
    const char *end = r->bytes + r->size;
    const char *at = line->at ? line->at + line->length : r->bytes;
    line->number += !line->at;
    for (; at < end && isspace((unsigned char)*at); at++)
        line->number += *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
    line->at = at;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    line->length = (size_t)(at - line->at);
    return line->length > 0;
}

bool whole_number_ns(const char *text, size_t length, uint64_t unit_ns, uint64_t *ns)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++) {
        if (!isdigit((unsigned char)text[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text[i] - '0', &value))
            return false;
    }
    return length > 0 && !__builtin_mul_overflow(value, unit_ns, ns);
}
