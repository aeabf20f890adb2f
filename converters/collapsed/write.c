#include "converters/writers.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    /* Lines are long, and with stdio's own buffer every few would take a system call. */
    WRITE_BYTES = 1 << 18
};

typedef ARRAY_OF(char) line_buffer;

/* Each name is followed by ';', so one inside a name becomes '|', as in async-profiler. */
static bool append_name(line_buffer *line, const char *name)
{
    if (!ARRAY_RESERVE(*line, line->count + strlen(name) + 1) || !line->items)
        return false;
    char *start = line->items + line->count;
    char *end = stpcpy(start, name);
    for (char *at = start; (at = strchr(at, ';'));)
        *at = '|';
    *end++ = ';';
    line->count = (size_t)(end - line->items);
    return true;
}

/* False when the stream has failed. */
static bool flush_lines(line_buffer *lines, FILE *out)
{
    if (lines->count)
        fwrite(lines->items, 1, lines->count, out);
    lines->count = 0;
    return !ferror(out);
}

/* `before` may be NULL. */
static bool append_line(line_buffer *lines, const line_buffer *names, const uint64_t *before,
                        uint64_t self)
{
    const size_t room = sizeof " 18446744073709551615\n";
    if (!ARRAY_RESERVE(*lines, lines->count + names->count + 2 * room) || !lines->items ||
        !names->items)
        return false;
    char *end = mempcpy(lines->items + lines->count, names->items, names->count - 1);
    if (before)
        end += snprintf(end, room, " %" PRIu64, *before);
    end += snprintf(end, room, " %" PRIu64 "\n", self);
    lines->count = (size_t)(end - lines->items);
    return true;
}

static bool write_lines(const struct call_tree *tree, const struct view *v, const uint32_t *order,
                        const uint64_t *before, size_t *lengths, FILE *out)
{
    const struct call_node *nodes = tree->nodes.items;
    line_buffer line = { 0 };
    line_buffer lines = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < tree->nodes.count; i++) {
        uint32_t node = order[i];
        bool shown = nodes[node].self || (before && before[node]);
        if (v->options->reverse) {
            line.count = 0;
            for (uint32_t at = node; shown && ok && at; at = nodes[at].parent)
                ok = append_name(&line, profile_text(v->profile, nodes[at].name));
        } else {
            /* In depth-first order, the line still begins with the callers. */
            line.count = lengths[nodes[node].parent];
            ok = append_name(&line, profile_text(v->profile, nodes[node].name));
            lengths[node] = line.count;
        }
        if (ok && shown)
            ok = append_line(&lines, &line, before ? &before[node] : NULL, nodes[node].self);
        if (lines.count >= WRITE_BYTES && !flush_lines(&lines, out))
            break;
    }
    flush_lines(&lines, out);
    free(lines.items);
    free(line.items);
    return ok;
}

int collapsed_write_tree(const struct call_tree *tree, const struct view *v, const uint64_t *before,
                         FILE *out, struct error *err)
{
    uint32_t *order = call_tree_order(tree, v->profile);
    size_t *lengths = calloc(tree->nodes.count + 1, sizeof *lengths);
    bool ok = order && lengths && write_lines(tree, v, order, before, lengths, out);
    free(order);
    free(lengths);
    return ok ? 0 : error_set(err, -ENOMEM, "cannot write the stacks");
}

int collapsed_write(const struct view *v, FILE *out, struct error *err)
{
    if (!v->track_count)
        return 0;
    struct call_tree tree = { 0 };
    int rc = call_tree_build(&tree, v, v->tracks[0])
                 ? collapsed_write_tree(&tree, v, NULL, out, err)
                 : error_set(err, -ENOMEM, "cannot merge the stacks");
    call_tree_release(&tree);
    return rc;
}
