#include "analysis/virtual_json.h"

#include "analysis/behind_json.h"

enum {
    PLACES_LISTED = 20
};

static json_t *places_json(const struct analysis *a, const struct virtual_places *places)
{
    json_t *list = json_array();
    for (size_t i = 0; i < min_u64(places->list.count, PLACES_LISTED); i++) {
        const struct virtual_place *place = &places->list.items[i];
        json_t *o =
            json_pack("{so ss}", "ms", json_ms(place->ns), "cause", cause_key(place->cause));
        o = with_place(o, a, place->cause, place->stack, place->subject);
        if (place->subject.name)
            o = json_with(o, place->subject.attribute == ATTRIBUTE_PEER ? "peer_ms" : "file_ms",
                          json_ms(place->subject.ns));
        list = json_then(list, json_with(o, "stack", json_stack(a->view, place->stack)));
    }
    return list;
}

json_t *with_virtual_threads(json_t *root, const struct analysis *a)
{
    const struct virtual_time *time = &a->virtual_threads;
    if (!time->was_sampled && !time->pinned.ns)
        return root;
    json_t *o = json_pack("{so so so so so}", "samples", json_count(time->samples), "waiting_ms",
                          json_ms(time->waits.ns), "queue_ms", json_ms(time->queued_ns), "idle_ms",
                          json_ms(time->idle_ns), "pinned_ms", json_ms(time->pinned.ns));
    o = json_with(o, "waits", places_json(a, &time->waits));
    o = json_with(o, "carriers", places_json(a, &time->carriers));
    o = json_with(o, "pinned", places_json(a, &time->pinned));
    return json_with(root, "virtual_threads", o);
}
