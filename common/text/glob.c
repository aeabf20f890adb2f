#include "common/text/glob.h"

static bool same_letter(char in_pattern, char in_name, enum glob_dialect dialect)
{
    if (in_pattern == '.')
        return in_name == '.' || in_name == '/' || (in_name == '$' && dialect == GLOB_CLASSES);
    return in_pattern == in_name || (in_pattern == '/' && in_name == '.');
}

bool glob_matches(const char *pattern, size_t pattern_length, const char *name,
                  enum glob_dialect dialect)
{
    const char *end = pattern + pattern_length;
    /* After a mismatch, the latest star takes one more letter and matching resumes from there. */
    const char *after_star = NULL, *star_took_until = NULL;
    while (*name) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            star_took_until = name;
        } else if (pattern < end && same_letter(*pattern, *name, dialect)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++star_took_until;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}
