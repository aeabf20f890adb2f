#include "profile/rules/hints.h"

#include "common/text/glob.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 1024 /* a longer name is matched by its beginning */
};

static string_id join_patterns(struct profile *p, const struct pattern_list *patterns)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; out && i < patterns->count; i++)
        fprintf(out, "%s%s", i ? "\n" : "", patterns->items[i]);
    bool ok = out && fclose(out) == 0;
    string_id joined = ok ? profile_string(p, text) : 0;
    p->out_of_memory |= !ok;
    free(text);
    return joined;
}

void hints_take(struct profile *p, const struct report_options *options)
{
    const struct pattern_list *given[HINT_COUNT] = {
        [HINT_APP] = &options->app, [HINT_IDLE] = &options->idle, [HINT_BUSY] = &options->busy
    };
    for (enum hint hint = 0; hint < HINT_COUNT; hint++)
        if (given[hint]->count)
            p->hints[hint] = join_patterns(p, given[hint]);
}

static bool any_matches(const char *patterns, const char *name)
{
    while (*patterns) {
        size_t length = strcspn(patterns, "\n");
        if (glob_matches(patterns, length, name, GLOB_CLASSES))
            return true;
        patterns += length + (patterns[length] == '\n');
    }
    return false;
}

bool hint_matches(const struct profile *p, enum hint hint, const char *owner, const char *method)
{
    if (!p->hints[hint])
        return false;
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "%s%s%s", owner, *method ? "." : "", method);
    const char *slash = strrchr(owner, '/');
    size_t package_length = slash ? (size_t)(slash + 1 - owner) : 0;
    const char *patterns = profile_text(p, p->hints[hint]);
    /* "com/shop/Orders$1.run", then "com/shop/Orders$1", "com/shop/Orders", "com/shop", "com". */
    for (size_t end = strlen(name); end > 0; end--) {
        if (name[end] && !strchr("/.$", name[end]))
            continue;
        name[end] = '\0';
        if (any_matches(patterns, name) ||
            (end > package_length && any_matches(patterns, name + package_length)))
            return true;
    }
    return false;
}
