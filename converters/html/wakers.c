#include "converters/html/wakers.h"

#include "analysis/behind.h"
#include "common/text/text.h"

#include <ctype.h>
#include <string.h>

/* "[worker-*]" for a thread of a pool, and else "[worker-12]". With -t it is as in every tab. */
static string_id root_name(struct html_page *page, thread_id thread, bool of_pool)
{
    const char *own = html_thread_name(page, thread);
    if (!*own || page->view->options->threads)
        return view_thread_name(page->view, thread);
    int length = (int)strlen(own);
    while (of_pool && length && isdigit((unsigned char)own[length - 1]))
        length--;
    struct text name = { 0 };
    text_add(&name, "[%.*s%s]", length, own, of_pool ? "*" : "");
    return profile_string(page->profile, name.chars);
}

/* A pool's threads share a root, or their stacks would be split among hundreds of frames. */
static bool name_wakers(struct html_wakers *w, struct html_page *page, size_t waits)
{
    struct profile *p = page->profile;
    struct key_set pools = { 0 };
    uint32_t *pool_of = calloc(p->threads.count, sizeof *pool_of);
    uint32_t *members = calloc(p->threads.count + 1, sizeof *members);
    bool ok = pool_of && members;
    for (size_t i = 0; ok && i < waits; i++) {
        thread_id waker = w->released_by[i]->waker;
        if (!waker || pool_of[waker])
            continue;
        pool_of[waker] = key_set_add(&pools, thread_family(p, waker));
        members[pool_of[waker]]++;
        ok = pool_of[waker] != 0;
    }
    for (thread_id thread = 1; ok && thread < p->threads.count; thread++) {
        if (!pool_of[thread])
            continue;
        string_id name = root_name(page, thread, members[pool_of[thread]] > 1);
        w->roots[thread] = html_tree_child(&page->tree, 0, name, FRAME_MARK, "");
    }
    key_set_release(&pools);
    free(pool_of);
    free(members);
    return ok;
}

static bool has_wakers(const struct track *track)
{
    for (size_t i = 0; i < track->events.count; i++)
        if (track->events.items[i].waker)
            return true;
    return false;
}

void html_wakers_find(struct html_wakers *w, struct html_page *page, const struct track *track)
{
    *w = (struct html_wakers){ 0 };
    if (!event_kind_info(track->kind)->has_waker || !has_wakers(track))
        return;
    struct timeline waits;
    bool ok = timeline_build(&waits, page->profile, track) &&
              timeline_trace_handoffs(&waits, page->analysis->facts);
    w->released_by = calloc(track->events.count, sizeof(const struct event *));
    w->roots = calloc(page->profile->threads.count, sizeof *w->roots);
    ok = ok && w->released_by && w->roots;
    for (size_t i = 0; ok && i < track->events.count; i++)
        w->released_by[waits.moments[i].event - track->events.items] = waits.moments[i].released_by;
    timeline_release(&waits);
    if (!ok || !name_wakers(w, page, track->events.count)) {
        page->payload.failed = true;
        html_wakers_release(w);
    }
}

void html_wakers_release(struct html_wakers *w)
{
    free((void *)w->released_by);
    free(w->roots);
    *w = (struct html_wakers){ 0 };
}

uint32_t html_waker_leaf(const struct html_wakers *w, struct html_page *page,
                         const struct event *wait)
{
    struct html_tree *tree = &page->tree;
    if (wait->waker)
        return html_tree_stack_leaf(tree, page->view, w->roots[wait->waker], wait->waker_stack);
    string_id name = profile_string(page->profile, "[no known waker]");
    return html_tree_leaf(tree, html_tree_child(tree, 0, name, FRAME_MARK, ""));
}
