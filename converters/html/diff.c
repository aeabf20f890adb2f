/* The page that compares two profiles. */
#include "converters/html/html.h"
#include "converters/html/tree.h"
#include "profile/text_clean.h"

#include <errno.h>

static const char *clean(struct profile *strings, const char *text)
{
    return profile_text(strings, text_clean(strings, text ? text : ""));
}

struct weights {
    uint64_t before, after;
};

static json_t *describe_weights(struct html_tree *tree, const struct html_diff *diff)
{
    static const char *const units[] = {
        [HTML_UNIT_SAMPLES] = "samples", [HTML_UNIT_NS] = "ns", [HTML_UNIT_BYTES] = "bytes"
    };
    struct payload *out = tree->payload;
    uint32_t *nodes = calloc(diff->node_count + 1, sizeof *nodes);
    struct weights *weights = calloc(diff->node_count + 1, sizeof *weights);
    json_t *json = NULL;
    if (nodes && weights) {
        for (size_t i = 1; i < diff->node_count; i++) {
            const struct html_diff_node *node = &diff->nodes[i];
            nodes[i] =
                html_tree_child(tree, nodes[node->parent], text_clean(tree->profile, node->name),
                                node->type, node->name);
            uint32_t leaf = node->before || node->after ? html_tree_leaf(tree, nodes[i]) : 0;
            weights[leaf].before += node->before;
            weights[leaf].after += node->after;
        }
        size_t n = tree->leaves.table.count + 1;
        const char *event = clean(tree->profile, diff->event);
        const char *quantity = event_kind_info(event_kind_named(event))->quantity;
        json = json_pack("{ss ss sf}", "quantity", quantity ? quantity : event, "unit",
                         units[diff->unit], "scale", diff->scale);
        payload_set(out, json, "before",
                    COLUMN_OF(out, COLUMN_AMOUNTS, 1, i, n, weights[i].before));
        payload_set(out, json, "after", COLUMN_OF(out, COLUMN_AMOUNTS, 1, i, n, weights[i].after));
    }
    free(nodes);
    free(weights);
    return json;
}

static void add_words(struct html_tree *tree, const struct html_diff *diff, json_t *report)
{
    struct profile *strings = tree->profile;
    struct payload *out = tree->payload;
    const char *title = diff->title ? clean(strings, diff->title) : "What changed";
    payload_set(out, report, "title", json_string(title));
    json_t *facts = json_array();
    payload_append(out, facts, json_string(clean(strings, diff->event)));
    payload_append(out, facts, json_sprintf("before: %s", clean(strings, diff->before_name)));
    payload_append(out, facts, json_sprintf("after: %s", clean(strings, diff->after_name)));
    if (diff->basis)
        payload_append(out, facts, json_string(clean(strings, diff->basis)));
    payload_set(out, report, "facts", facts);
    json_t *notes = json_array();
    for (size_t i = 0; i < diff->warning_count; i++)
        payload_append(out, notes,
                       json_pack("{ss ss sb}", "heading", "The recordings", "text",
                                 clean(strings, diff->warnings[i]), "warning", true));
    payload_set(out, report, "notes", notes);
}

int html_write_diff(const struct html_diff *diff, FILE *out, struct error *err)
{
    struct payload payload = { 0 };
    struct html_tree tree = { .profile = profile_new(), .payload = &payload };
    if (!tree.profile)
        return error_set(err, -ENOMEM, "cannot make the page");
    tree.profile->command = profile_string(tree.profile, diff->command);
    tree.profile->hints[HINT_APP] = profile_string(tree.profile, diff->app);
    json_t *report = json_pack("{sb}", "reverse", diff->reverse);
    payload_set(&payload, report, "diff", describe_weights(&tree, diff));
    add_words(&tree, diff, report);
    html_tree_describe(&tree, report);
    payload.failed |= tree.profile->out_of_memory;
    int rc = payload_write_page(&payload, report, out, err);
    json_decref(report);
    html_tree_release(&tree);
    profile_free(tree.profile);
    free(payload.columns.items);
    return rc;
}
