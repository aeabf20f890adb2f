#include "common/options/quantity.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define LIMIT (UINT64_C(1) << 62)

struct suffix {
    const char *suffix;
    uint64_t size;
};

static const struct suffix TIME_UNITS[] = {
    { "ns", 1 },
    { "us", NS_PER_US },
    { "µs", NS_PER_US },
    { "ms", NS_PER_MS },
    { "s", NS_PER_S },
    { "m", 60 * NS_PER_S },
    { "min", 60 * NS_PER_S },
    { "h", 3600 * NS_PER_S },
    { "d", 86400 * NS_PER_S },
    { NULL, 0 },
};
static const struct suffix BYTE_UNITS[] = {
    { "b", 1 },        { "k", 1 << 10 }, { "kb", 1 << 10 }, { "m", 1 << 20 },
    { "mb", 1 << 20 }, { "g", 1 << 30 }, { "gb", 1 << 30 }, { NULL, 0 },
};
static const struct suffix COUNT_UNITS[] = {
    { "k", 1000 },
    { "m", 1000000 },
    { "g", 1000000000 },
    { NULL, 0 },
};

/* 0 for an unknown suffix. */
static uint64_t unit_size(const char *suffix, const struct suffix *units)
{
    while (units->suffix && strcasecmp(suffix, units->suffix) != 0)
        units++;
    return units->size;
}

static bool parse(const char *text, const struct suffix *units, uint64_t bare, uint64_t *out)
{
    uint64_t digits = 0;
    uint64_t divisor = 1;
    bool any_digit = false;
    bool after_point = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !after_point); text++) {
        if (*text == '.') {
            after_point = true;
            continue;
        }
        if (digits > LIMIT / 10 || divisor > LIMIT / 10)
            return false;
        digits = digits * 10 + (uint64_t)(*text - '0');
        divisor *= after_point ? 10 : 1;
        any_digit = true;
    }
    uint64_t size = *text ? unit_size(text, units) : bare;
    unsigned __int128 scaled = (unsigned __int128)digits * size;
    if (!any_digit || size == 0 || scaled % divisor != 0 || scaled / divisor >= LIMIT)
        return false;
    *out = (uint64_t)(scaled / divisor);
    return true;
}

bool quantity_time(const char *text, uint64_t bare_ns, uint64_t *out)
{
    return parse(text, TIME_UNITS, bare_ns, out);
}

bool quantity_bytes(const char *text, uint64_t *out)
{
    return parse(text, BYTE_UNITS, 1, out);
}

bool quantity_count(const char *text, uint64_t *out)
{
    return parse(text, COUNT_UNITS, 1, out);
}

struct quantity_text quantity_text(uint64_t value, enum unit unit)
{
    static const char *const times[] = { "ns", "us", "ms", "s" };
    static const char *const multiples[] = { "", "k", "m", "g" };
    uint64_t step = unit == UNIT_BYTES ? 1024 : 1000;
    size_t scale = 0;
    for (; value && value % step == 0 && scale + 1 < ARRAY_SIZE(times); scale++)
        value /= step;
    struct quantity_text out;
    (void)snprintf(out.text, sizeof out.text, "%llu%s", (unsigned long long)value,
                   (unit == UNIT_NS && value ? times : multiples)[scale]);
    return out;
}
