#include "common/endpoint.h"

#include <string.h>

#define REST "/..."

enum {
    MAX_METHOD = 16,
    LONGEST_WORD = 40,
    SHORTEST_HEX = 8,
    SHORTEST_TOKEN = 16,
};

static bool is_between(char c, char first, char last)
{
    return c >= first && c <= last;
}

/* "v2", "oauth2" and "getUserProfile" are words. Numbers, hashes, tokens and addresses are not. */
static bool is_identifier(const char *segment, size_t length)
{
    size_t digits = 0, hex = 0, capitals = 0, small = 0;
    for (size_t i = 0; i < length; i++) {
        char c = segment[i];
        if (is_between(c, '0', '9'))
            digits++;
        else if (is_between(c, 'A', 'Z'))
            capitals++;
        else if (is_between(c, 'a', 'z'))
            small++;
        else if (c != '-' && c != '_' && c != '.')
            return true;
        hex += is_between(c, '0', '9') || is_between(c, 'a', 'f') || is_between(c, 'A', 'F');
    }
    bool is_mixed = capitals && small && (digits > 1 || capitals * 3 > length);
    return length > LONGEST_WORD || digits > 2 || (digits && is_between(segment[0], '0', '9')) ||
           (digits && memchr(segment, '-', length) && is_between(segment[length - 1], '0', '9')) ||
           (hex == length && length >= SHORTEST_HEX) || (is_mixed && length >= SHORTEST_TOKEN);
}

static const char *find(const char *from, const char *end, char c)
{
    const char *found = memchr(from, c, (size_t)(end - from));
    return found ? found : end;
}

/* Skips "http://host", as a proxy is sent it. Returns `end` for a target with no path. */
static const char *path_start(const char *target, const char *end)
{
    const char *slash = find(target, end, '/');
    if (slash > target && end - slash > 1 && slash[-1] == ':' && slash[1] == '/')
        return find(slash + 2, end, '/');
    return slash == target ? slash : end;
}

void endpoint_name(char name[ENDPOINT_NAME_SIZE], const char *method, const char *target,
                   size_t length, bool is_cut)
{
    char *out = name;
    for (; method && is_between(*method, '!', '~') && out < name + MAX_METHOD; method++)
        *out++ = *method;
    const char *end = find(target, find(target, target + length, '?'), '#');
    is_cut &= end == target + length;
    const char *slash = path_start(target, end);
    if (out > name && slash < end)
        *out++ = ' ';

    for (const char *next; slash < end; slash = next) {
        const char *segment = slash + 1;
        next = find(segment, end, '/');
        size_t size = (size_t)(find(segment, next, ';') - segment);
        if (is_identifier(segment, size)) {
            segment = "{id}";
            size = strlen(segment);
        }
        if ((is_cut && next == end) ||
            (size_t)(out - name) + 1 + size + sizeof REST > ENDPOINT_NAME_SIZE) {
            out = stpcpy(out, REST);
            break;
        }
        *out++ = '/';
        out = mempcpy(out, segment, size);
    }
    *out = '\0';
}
