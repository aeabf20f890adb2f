#include "profile/text_clean.h"

#include "common/text/printable.h"

#include <stdlib.h>
#include <string.h>

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

string_id text_clean(struct profile *p, const char *text)
{
    if (is_plain_ascii(text))
        return profile_string(p, text);
    size_t length = strlen(text), size = length * PRINTABLE_GROWTH + 1;
    char *clean = malloc(size);
    if (!clean) {
        p->out_of_memory = true;
        return 0;
    }
    memcpy(clean, text, length + 1);
    string_id id = profile_string_n(p, clean, text_make_printable(clean, size, ONE_LINE));
    free(clean);
    return id;
}

const char *text_of(struct profile *p, string_id id)
{
    return profile_text(p, text_clean(p, profile_text(p, id)));
}
