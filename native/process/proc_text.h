/* Picking values out of the text files in /proc and /sys. */
#pragma once

#include <stdlib.h>
#include <string.h>

/*
 * What follows `key` in the text, or "". The text may be NULL. A key that begins with a line break
 * cannot be forged by a process's name, in which the kernel escapes those.
 */
static inline const char *proc_after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? found + strlen(key) : "";
}

/* Stops at the end of the line. */
static inline const char *proc_skip_words(const char *text, int count)
{
    for (text += strspn(text, " \t"); count > 0; count--) {
        text += strcspn(text, " \t\n");
        text += strspn(text, " \t");
    }
    return text;
}

/* The decimal number that is the given word of the text, counting from 0; or 0. */
static inline long long proc_number(const char *text, int word)
{
    return strtoll(proc_skip_words(text, word), NULL, 10);
}
