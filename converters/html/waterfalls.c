/* The waterfalls of served requests: see analysis/waterfall.h. */
#include "analysis/waterfall.h"
#include "analysis/wording.h"
#include "converters/html/page.h"
#include "profile/text_clean.h"

/* Many parts have one stack, which is described once. Place 0 is none. */
static uint32_t place_number(struct html_page *page, struct key_set *places, stack_id stack,
                             bool runs)
{
    if (!stack)
        return 0;
    uint32_t number = key_set_add(places, key_pair(runs, stack));
    page->payload.failed |= !number;
    return number;
}

static stack_id place_stack(const struct key_set *places, size_t number)
{
    return number ? (stack_id)places->keys[number] : 0;
}

static const char *place_words(const struct html_page *page, const struct key_set *places,
                               size_t number)
{
    const struct stack_facts *facts = page->analysis->facts;
    stack_id stack = place_stack(places, number);
    if (!stack)
        return "";
    bool runs = places->keys[number] >> 32;
    const char *words = runs ? stack_works_at(facts, stack) : stack_waits_for(facts, stack);
    return words ? words : "";
}

static uint32_t place_node(struct html_page *page, stack_id stack)
{
    return html_tree_stack(&page->tree, page->view, 0, html_java_part(page->profile, stack));
}

static json_t *describe_places(struct html_page *page, const struct key_set *places)
{
    struct payload *out = &page->payload;
    const struct wording naming = { .analysis = page->analysis };
    size_t n = places->table.count + 1;
    json_t *json = json_object();
    payload_set(out, json, "stack",
                COLUMN_OF(out, COLUMN_IDS, 1, i, n, place_node(page, place_stack(places, i))));
    payload_set(out, json, "site",
                COLUMN_OF(out, COLUMN_IDS, 1, i, n, html_site_node(page, place_stack(places, i))));
    payload_set(out, json, "name",
                TEXTS_OF(out, i, n, i ? place_name(&naming, place_stack(places, i)) : ""));
    payload_set(out, json, "words", TEXTS_OF(out, i, n, place_words(page, places, i)));
    return json;
}

static json_t *describe_rows(struct html_page *page, const struct waterfalls *all,
                             struct key_set *places, uint64_t step)
{
    struct payload *out = &page->payload;
    const struct waterfall_row *at = all->rows.items;
    size_t n = all->rows.count;
    json_t *json = json_object();
    payload_set(out, json, "kind", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].kind));
    payload_set(out, json, "reason", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].reason));
    payload_set(out, json, "isStop", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].is_stop));
    payload_set(out, json, "aside", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].aside));
    payload_set(out, json, "thread", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].thread));
    payload_set(out, json, "virtualThread",
                COLUMN_OF(out, COLUMN_AMOUNTS, 1, i, n, at[i].virtual_thread));
    payload_set(out, json, "time",
                COLUMN_OF(out, COLUMN_RISING, step, i, n, html_time(page, at[i].time.from)));
    payload_set(out, json, "duration",
                COLUMN_OF(out, COLUMN_AMOUNTS, step, i, n, window_length(at[i].time)));
    payload_set(
        out, json, "joinedIn",
        COLUMN_OF(out, COLUMN_IDS, 1, i, n, place_number(page, places, at[i].joined_in, false)));
    payload_set(out, json, "firstPart", COLUMN_OF(out, COLUMN_RISING, 1, i, n, at[i].first_part));
    payload_set(out, json, "partCount", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].part_count));
    return json;
}

static json_t *describe_parts(struct html_page *page, const struct waterfalls *all,
                              struct key_set *places, uint64_t step)
{
    struct payload *out = &page->payload;
    const struct waterfall_part *at = all->parts.items;
    size_t n = all->parts.count;
    json_t *json = json_object();
    payload_set(out, json, "ns", COLUMN_OF(out, COLUMN_AMOUNTS, step, i, n, at[i].ns));
    payload_set(out, json, "cause", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].cause));
    payload_set(out, json, "doing", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].doing));
    payload_set(out, json, "place",
                COLUMN_OF(out, COLUMN_IDS, 1, i, n,
                          place_number(page, places, at[i].stack, at[i].doing == CAUSE_CPU)));
    payload_set(out, json, "subject",
                COLUMN_OF(out, COLUMN_IDS, 1, i, n, html_subject(page, at[i].subject)));
    const struct stops *stops = &page->analysis->stops;
    payload_set(out, json, "stop",
                COLUMN_OF(out, COLUMN_IDS, 1, i, n, stop_at(stops, at[i].stop)->kind));
    payload_set(out, json, "operation",
                TEXTS_OF(out, i, n, text_of(page->profile, stop_at(stops, at[i].stop)->operation)));
    payload_set(out, json, "firstBar", COLUMN_OF(out, COLUMN_RISING, 1, i, n, at[i].first_bar));
    payload_set(out, json, "barCount", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].bar_count));
    payload_set(out, json, "firstBehind", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].first_behind));
    payload_set(out, json, "behindCount", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].behind_count));
    payload_set(out, json, "depth", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].depth));
    payload_set(out, json, "relation", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].relation));
    payload_set(out, json, "thread", COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].thread));
    payload_set(out, json, "endpoint", TEXTS_OF(out, i, n, text_of(page->profile, at[i].endpoint)));
    return json;
}

static json_t *describe_bars(struct html_page *page, const struct waterfalls *all, uint64_t step)
{
    struct payload *out = &page->payload;
    const struct window *at = all->bars.items;
    size_t n = all->bars.count;
    json_t *time = COLUMN_OF(out, COLUMN_RISING, step, i, n, html_time(page, at[i].from));
    json_t *duration = COLUMN_OF(out, COLUMN_AMOUNTS, step, i, n, window_length(at[i]));
    return json_pack("{so so}", "time", time, "duration", duration);
}

void html_add_waterfalls(struct html_page *page, uint64_t step)
{
    const struct waterfalls *all = page->analysis->served.waterfalls;
    struct payload *out = &page->payload;
    struct key_set places = { 0 };
    json_t *json = json_object();
    payload_set(out, json, "rows", describe_rows(page, all, &places, step));
    payload_set(out, json, "parts", describe_parts(page, all, &places, step));
    payload_set(out, json, "bars", describe_bars(page, all, step));
    payload_set(out, json, "places", describe_places(page, &places));
    payload_set(out, page->report, "waterfalls", json);
    key_set_release(&places);
}
