#include "analysis/behind_json.h"

#include "analysis/blame.h"
#include "profile/rules/pinning.h"

json_t *site_json(const struct analysis *a, stack_id stack)
{
    if (!stack)
        return json_null();
    struct report_options naming = { .dots = true, .normalize = true };
    frame_id site = stack_frame_id(a->profile, stack_site(a->facts, stack));
    return json_name(a->profile, frame_name(a->profile, site, &naming));
}

static json_t *pinning_json(const struct analysis *a, struct pinning pinning)
{
    if (!pinning.holder)
        return json_pack("{ss}", "by", "unknown");
    struct report_options naming = { .dots = true, .normalize = true };
    frame_id holder = stack_frame_id(a->profile, pinning.holder);
    return json_pack("{ss so so}", "by", pinning.reason, "frame",
                     json_name(a->profile, frame_name(a->profile, holder, &naming)), "line",
                     json_count(frame_at(a->profile, holder)->line));
}

json_t *with_place(json_t *o, const struct analysis *a, enum cause cause, stack_id stack,
                   struct subject_time subject)
{
    uint32_t line = stack_leaf(a->profile, stack_site(a->facts, stack))->line;
    const char *words = cause == CAUSE_CPU ? NULL : stack_waits_for(a->facts, stack);
    o = json_with(o, "frame", site_json(a, stack));
    if (line)
        o = json_with(o, "line", json_count(line));
    if (words)
        o = json_with(o, "waits_for", json_string(words));
    struct pinning pinning = stack_pinning(a->profile, stack, cause);
    if (pinning.is_pinned)
        o = json_with(o, "pinned", pinning_json(a, pinning));
    if (subject.name)
        o = json_with(o, attribute_name(subject.attribute), json_name(a->profile, subject.name));
    return o;
}

static json_t *with_doing(json_t *o, const struct analysis *a, const struct doing *doing)
{
    struct profile *p = a->profile;
    o = json_with(o, "relation", json_string(relation_key(doing->relation)));
    o = json_with(o, "cause", json_string(cause_key(served_cause(doing->cause))));
    o = with_place(o, a, doing->cause, doing->stack, waited_on(p, doing->attributes));
    if (doing->held_in)
        o = json_with(o, "held_in", site_json(a, doing->held_in));
    o = json_with(o, "endpoint", doing->endpoint ? json_name(p, doing->endpoint) : json_null());
    o = json_with(o, "thread", json_name(p, thread_at(p, doing->thread)->name));
    return json_with(o, "stack", json_stack(a->view, doing->stack));
}

json_t *behind_json(const struct analysis *a, const struct behind_list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const struct behind *behind = &list->items[i];
        json_t *o = with_doing(json_pack("{so}", "ms", json_ms(behind->ns)), a, &behind->root);
        if (behind->hops > 1)
            o = json_with(o, "via", with_doing(json_object(), a, &behind->via));
        array = json_then(array, o);
    }
    return array;
}
