#include "common/text/date.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#define NO_DAY UINT64_MAX

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 2500, /* nanoseconds in 64 bits end in 2554 */
    DATE_PARTS = 3,
};

/* Reads one to `most` digits, or returns NULL. Accepts NULL. */
static const char *read_int(const char *text, int most, int *out)
{
    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    for (*out = 0; most-- > 0 && isdigit((unsigned char)*text); text++)
        *out = *out * 10 + (*text - '0');
    return text;
}

const char *zone_parse(const char *text, int *offset_s)
{
    const char *start = text;
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0)
        text += 3;
    else if (tolower((unsigned char)*text) == 'z')
        text++;
    *offset_s = 0;
    if (*text != '+' && *text != '-')
        return text == start ? NULL : text;
    int sign = *text == '-' ? -1 : 1;
    int hours = 0;
    int minutes = 0;
    text = read_int(text + 1, 2, &hours);
    if (text && (*text == ':' || isdigit((unsigned char)*text)))
        text = read_int(text + (*text == ':'), 2, &minutes);
    *offset_s = sign * (hours * 3600 + minutes * 60);
    return hours <= 14 && minutes < 60 ? text : NULL;
}

struct date_parts {
    int values[DATE_PARTS];
    int month_at; /* which of them was a month's name, or -1 */
    bool year_first;
};

static int name_index(const char *text, const char *names)
{
    for (const char *name = names; *name; name += 3)
        if (strncasecmp(text, name, 3) == 0)
            return (int)(name - names) / 3;
    return -1;
}

static const char *read_date(const char *text, struct date_parts *date)
{
    *date = (struct date_parts){ .month_at = -1 };
    for (int count = 0; text && count < DATE_PARTS;) {
        text += strspn(text, " ,-./");
        if (!isalpha((unsigned char)*text)) {
            const char *end = read_int(text, 4, &date->values[count]);
            date->year_first |= end && count == 0 && end - text == 4;
            text = end;
            count++;
            continue;
        }
        int month = name_index(text, "janfebmaraprmayjunjulaugsepoctnovdec");
        if (month >= 0) {
            date->month_at = count;
            date->values[count++] = month + 1;
        } else if (count || name_index(text, "montuewedthufrisatsun") < 0) {
            return NULL;
        }
        while (isalpha((unsigned char)*text))
            text++;
    }
    return text;
}

/* Seconds since the epoch, or NO_DAY. */
static uint64_t midnight(int year, int month, int day)
{
    year += year < 100 ? 2000 : 0;
    struct tm tm = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
    if (year < FIRST_YEAR || year > LAST_YEAR)
        return NO_DAY;
    time_t seconds = timegm(&tm);
    return tm.tm_mon == month - 1 && tm.tm_mday == day ? (uint64_t)seconds : NO_DAY;
}

static uint64_t date_seconds(const struct date_parts *date, uint64_t near_s)
{
    const int *v = date->values;
    if (date->year_first)
        return midnight(v[0], v[1], v[2]);
    uint64_t day_first = date->month_at == 0 ? NO_DAY : midnight(v[2], v[1], v[0]);
    uint64_t month_first = date->month_at == 1 ? NO_DAY : midnight(v[2], v[0], v[1]);
    uint64_t early = min_u64(day_first, month_first);
    uint64_t late = max_u64(day_first, month_first);
    if (late == NO_DAY || late == early)
        return early;
    if (!near_s)
        return NO_DAY;
    return near_s < (early + late) / 2 + 12 * 3600 ? early : late;
}

/* Java and spreadsheets put a no-break space, narrow or not, before "PM". */
static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\u00a0\u202f\u2009");
}

/* Sets `ns` to the time of day. */
static const char *read_clock(const char *text, struct date *out)
{
    int hour = 0;
    int minute = 0;
    int second = 0;
    text = read_int(text, 2, &hour);
    text = read_int(text && *text == ':' ? text + 1 : NULL, 2, &minute);
    *out = (struct date){ .step_ns = 60 * NS_PER_S };
    if (text && *text == ':') {
        text = read_int(text + 1, 2, &second);
        out->step_ns = NS_PER_S;
    }
    if (!text || hour > 23 || minute > 59 || second > 60)
        return NULL;
    if (out->step_ns == NS_PER_S && (*text == '.' || *text == ','))
        for (text++; isdigit((unsigned char)*text); text++)
            out->ns += (uint64_t)(*text - '0') * (out->step_ns /= 10);
    text = skip_spaces(text);
    bool afternoon = strncasecmp(text, "pm", 2) == 0;
    if (afternoon || strncasecmp(text, "am", 2) == 0) {
        hour = hour % 12 + (afternoon ? 12 : 0);
        text = skip_spaces(text + 2);
    }
    out->ns += (uint64_t)(hour * 3600 + minute * 60 + second) * NS_PER_S;
    return text;
}

bool date_parse(const char *text, uint64_t near_ns, struct date *out)
{
    struct date_parts date;
    text = read_date(skip_spaces(text), &date);
    uint64_t day_s = text ? date_seconds(&date, near_ns / NS_PER_S) : NO_DAY;
    text = day_s != NO_DAY ? read_clock(text + strspn(text, "Tt ,:_"), out) : NULL;
    if (!text)
        return false;
    int offset_s = 0;
    const char *after_zone = zone_parse(text, &offset_s);
    out->has_zone = after_zone != NULL;
    if ((int64_t)(day_s + out->ns / NS_PER_S) < offset_s)
        return false;
    out->ns += (uint64_t)((int64_t)day_s - offset_s) * NS_PER_S;
    /* A zone's name may follow its offset: "+01:00[Europe/Paris]", "+0100 CET". */
    if (after_zone)
        return !isalnum((unsigned char)*after_zone);
    return !*text;
}

bool date_parse_local(const char *text, uint64_t *ns)
{
    struct date date;
    if (!date_parse(text, 0, &date))
        return false;
    time_t seconds = (time_t)(date.ns / NS_PER_S);
    struct tm fields;
    if (!date.has_zone && gmtime_r(&seconds, &fields)) {
        fields.tm_isdst = -1;
        seconds = mktime(&fields);
    }
    *ns = (uint64_t)seconds * NS_PER_S + date.ns % NS_PER_S;
    return seconds > 0 && seconds < UINT32_MAX;
}

struct clock_text utc_text(uint64_t ns)
{
    struct clock_text out = { "" };
    time_t seconds = (time_t)(ns / NS_PER_S);
    struct tm tm;
    if (gmtime_r(&seconds, &tm))
        strftime(out.text, sizeof out.text, "%F %T UTC", &tm);
    return out;
}
