#include "converters/load_tests/values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 40,
    GROUP = 3,
};

/* The length of a space of any width at the start of the text, or 0. */
static size_t space_length(const char *text)
{
    static const char *const spaces[] = { " ",    "\t",           "\xc2\xa0",
                                          "\xa0", "\xe2\x80\xaf", "\xe2\x80\x89" };
    for (size_t i = 0; *text && !isalnum((unsigned char)*text) && i < ARRAY_SIZE(spaces); i++)
        if (strncmp(text, spaces[i], strlen(spaces[i])) == 0)
            return strlen(spaces[i]);
    return 0;
}

static const char *skip_spaces(const char *text)
{
    for (size_t length; (length = space_length(text));)
        text += length;
    return text;
}

static size_t digits_at(const char *text)
{
    return strspn(text, "0123456789");
}

/* A number's runs of digits, and the marks between them. */
struct digit_runs {
    long double all; /* without the marks */
    size_t digits, first_run, last_run, marks;
    char first_mark, last_mark; /* '.', ',' or, for what only ever parts thousands, ' ' */
    bool regular;               /* all marks but the last are the same, and part whole groups */
};

/* The length of a mark that has digits after it, or 0. */
static size_t mark_at(const char *text, char *mark)
{
    *mark = *text == '.' || *text == ',' ? *text : ' ';
    size_t length = *text && strchr(".,'_", *text) ? 1 : space_length(text);
    if (strncmp(text, "\xe2\x80\x99", strlen("\xe2\x80\x99")) == 0)
        length = strlen("\xe2\x80\x99");
    return length && digits_at(text + length) ? length : 0;
}

static const char *read_runs(const char *text, struct digit_runs *runs)
{
    *runs = (struct digit_runs){ .first_run = digits_at(text), .regular = true };
    for (;;) {
        runs->last_run = digits_at(text);
        runs->digits += runs->last_run;
        if (runs->digits > MAX_DIGITS)
            return NULL;
        for (; isdigit((unsigned char)*text); text++)
            runs->all = runs->all * 10 + (*text - '0');
        char mark;
        size_t length = mark_at(text, &mark);
        if (!length)
            return runs->digits ? text : NULL;
        if (runs->marks++ == 0)
            runs->first_mark = mark;
        else if (runs->last_run != GROUP || runs->last_mark != runs->first_mark)
            runs->regular = false;
        runs->last_mark = mark;
        text += length;
    }
}

/* Decides what the last mark is. False for such as "1,2,3". */
static bool read_marks(const struct digit_runs *runs, bool leading_zero, struct number *out)
{
    char last = runs->last_mark;
    bool could_group = runs->last_run == GROUP && runs->first_run >= 1 &&
                       runs->first_run <= GROUP && !leading_zero;
    if (last == ' ' || (runs->marks > 1 && last == runs->first_mark)) {
        if (last != ' ')
            out->decimal_mark = last == '.' ? ',' : '.';
        return could_group && runs->regular && last == runs->first_mark;
    }
    if (runs->marks == 1 && could_group)
        out->doubtful = last;
    else
        out->decimal_mark = last;
    out->step = powl(10, -(long double)runs->last_run);
    return runs->regular;
}

bool number_parse(const char *text, struct number *out)
{
    text = skip_spaces(text);
    text += *text == '+';
    struct digit_runs runs;
    const char *rest = read_runs(text, &runs);
    *out = (struct number){ .step = 1 };
    if (!rest || (runs.marks && !read_marks(&runs, *text == '0', out)))
        return false;
    if (tolower((unsigned char)*rest) == 'e' &&
        digits_at(rest + 1 + (rest[1] == '+' || rest[1] == '-'))) {
        char *end;
        long exponent = strtol(rest + 1, &end, 10);
        if (exponent < -MAX_DIGITS || exponent > MAX_DIGITS)
            return false;
        out->step *= powl(10, (long double)exponent);
        out->doubtful = 0;
        rest = end;
    }
    out->value = runs.all * out->step;
    out->rest = skip_spaces(rest);
    return true;
}

void squeeze(const char *text, char *out, size_t size)
{
    size_t used = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at && used + 1 < size; at++) {
        /* The last byte of the micro sign, in UTF-8 or Latin-1, and of the Greek mu. */
        if ((*at == 0xb5 || *at == 0xbc) && tolower(at[1]) == 's')
            out[used++] = 'u';
        else if (isalnum(*at))
            out[used++] = (char)tolower(*at);
    }
    out[used] = '\0';
}

uint64_t unit_ns(const char *squeezed)
{
    static const struct {
        uint64_t ns;
        const char *names[7];
    } units[] = {
        { NS_PER_MS, { "ms", "msec", "msecs", "millis", "millisecond", "milliseconds" } },
        { NS_PER_S, { "s", "sec", "secs", "second", "seconds" } },
        { NS_PER_US, { "us", "usec", "usecs", "micros", "microsecond", "microseconds" } },
        { 1, { "ns", "nsec", "nsecs", "nanos", "nanosecond", "nanoseconds" } },
    };
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        for (const char *const *name = units[i].names; *name; name++)
            if (strcmp(squeezed, *name) == 0)
                return units[i].ns;
    return 0;
}

/* An epoch time between 1973 and 2286 shows its unit by its size. */
static bool epoch_parse(const char *text, struct stamp *out)
{
    struct number number;
    if (!number_parse(text, &number) || *number.rest)
        return false;
    for (uint64_t unit = NS_PER_S; unit; unit /= 1000) {
        long double ns = number.value * (long double)unit;
        if (ns < 1e17L || ns >= 1e19L)
            continue;
        *out =
            (struct stamp){ .date = { .ns = (uint64_t)roundl(ns),
                                      .step_ns = (uint64_t)roundl(number.step * (long double)unit),
                                      .has_zone = true },
                            .decimal_mark = number.decimal_mark };
        return true;
    }
    return false;
}

bool stamp_parse(const char *text, uint64_t near_ns, struct stamp *out)
{
    out->decimal_mark = 0;
    return strchr(text, ':') ? date_parse(text, near_ns, &out->date) : epoch_parse(text, out);
}
