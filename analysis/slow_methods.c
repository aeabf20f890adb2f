#include "analysis/slow_methods.h"

#include "profile/amount.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Calls that begin and end together are next to each other, but for so many more wrappers. */
    NEIGHBOURS = 4,
    SAME_PERCENT = 90,
};

static int by_thread_and_time(const void *left, const void *right)
{
    const struct span *a = *(const struct span *const *)left;
    const struct span *b = *(const struct span *const *)right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return compare_u64(&a->time, &b->time);
}

static int highest_p99_first(const void *left, const void *right)
{
    const struct slow_method *a = left;
    const struct slow_method *b = right;
    int order = compare_u64(&b->p99_ns, &a->p99_ns);
    return order ? order : a->index - b->index;
}

static bool is_lambda(const struct profile *p, uint32_t method)
{
    return strstr(profile_text(p, p->spans->methods.items[method].name), ".lambda$");
}

static bool take_same_time(const struct span *a, const struct span *b)
{
    struct window of_a = { a->time, end_of(a->time, a->duration) };
    uint64_t shared = window_length(window_clip(of_a, b->time, b->duration));
    return a->thread == b->thread &&
           percent_of(shared, max_u64(a->duration, b->duration)) >= SAME_PERCENT;
}

/* Whether a lambda's call only wraps, or is all of, a call that is told in its place. */
static bool has_twin(const struct profile *p, const struct span **calls, size_t at)
{
    size_t end = min_u64(at + NEIGHBOURS + 1, p->spans->kept.count);
    for (size_t i = at - min_u64(at, NEIGHBOURS); i < end; i++)
        if ((!is_lambda(p, calls[i]->method) || calls[i]->method < calls[at]->method) &&
            take_same_time(calls[i], calls[at]))
            return true;
    return false;
}

/* Adds up, for each lambda, the part of its tail that has twins. */
static bool measure_repeats(uint64_t *repeated_ns, const struct span_report *report,
                            const struct profile *p)
{
    size_t count = p->spans->kept.count;
    const struct span **calls = calloc(count + 1, sizeof(const struct span *));
    if (!calls)
        return false;
    for (size_t i = 0; i < count; i++)
        calls[i] = &p->spans->kept.items[i];
    qsort(calls, count, sizeof(const struct span *), by_thread_and_time);
    for (size_t i = 0; i < count; i++) {
        const struct span *call = calls[i];
        if (report->splits[call - p->spans->kept.items].in_tail && is_lambda(p, call->method) &&
            has_twin(p, calls, i))
            repeated_ns[call->method] += call->duration * max_u64(call->weight, 1);
    }
    free(calls);
    return true;
}

bool slow_methods_find(struct slow_methods *out, const struct span_report *report,
                       const struct profile *p)
{
    *out = (struct slow_methods){ 0 };
    bool has_lambdas = false;
    for (uint32_t i = 0; i < report->method_count; i++)
        has_lambdas |= is_lambda(p, i);
    uint64_t *repeated_ns = calloc(report->method_count + 1, sizeof *repeated_ns);
    bool ok = repeated_ns && (!has_lambdas || measure_repeats(repeated_ns, report, p));
    for (size_t i = 0; ok && i < report->method_count; i++) {
        const struct span_summary *method = &report->methods[i];
        if (percent_of(repeated_ns[i], method->gc.slow_ns) >= SAME_PERCENT)
            out->repeats++;
        else if (method->count)
            ok = ARRAY_PUSH(out->list, (struct slow_method){ method->p99_ns, (int)i });
    }
    if (out->list.count)
        qsort(out->list.items, out->list.count, sizeof *out->list.items, highest_p99_first);
    free(repeated_ns);
    return ok;
}
