#include "profile/amount.h"

#include <inttypes.h>
#include <stdio.h>

static struct amount grouped(uint64_t value)
{
    struct amount out = { "" };
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    for (int i = 0, used = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            out.text[used++] = ',';
        out.text[used++] = digits[i];
    }
    return out;
}

struct amount amount(uint64_t value, enum unit unit)
{
    static const char *const times[] = { "ns", "us", "ms", "s" };
    static const char *const sizes[] = { "B", "KiB", "MiB", "GiB" };
    if (unit != UNIT_NS && unit != UNIT_BYTES)
        return grouped(value);

    double step = unit == UNIT_NS ? 1000 : 1024;
    double scaled = (double)value;
    size_t scale = 0;
    for (; scaled >= step && scale + 1 < ARRAY_SIZE(times); scale++)
        scaled /= step;
    struct amount out;
    int decimals = scale ? (scaled < 100) + (scaled < 10) : 0;
    (void)snprintf(out.text, sizeof out.text, "%.*f %s", decimals, scaled,
                   (unit == UNIT_NS ? times : sizes)[scale]);
    return out;
}
