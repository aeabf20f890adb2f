#include "jvm/walk/asgct.h"

/* Up to JDK 25, an id points to a slot that holds its Method and is never freed. */
static uintptr_t method_of(const struct walk *w, const struct asgct_frame *frame)
{
    return frame->method ? peek(&w->namer.mem, (uintptr_t)frame->method) : 0;
}

uintptr_t asgct_last_method(const struct walk *w, const struct asgct_trace *trace)
{
    return method_of(w, &trace->frames[trace->count - 1]);
}

/* Whether the two differ only in what is inlined in their first compiled frame. */
static bool same_below_inlining(const struct walk *w, const struct asgct_trace *trace)
{
    jint callers = (jint)(w->at.chain.depth - w->at.first.depth);
    if (!w->at.first_nmethod || trace->count <= callers)
        return false;
    const struct asgct_frame *first = &trace->frames[trace->count - callers - 1];
    struct chain chain = w->at.first;
    for (jint i = 1; i <= callers; i++)
        chain = chain_join(chain, chain_of(method_of(w, first + i)));
    return chain.hash == w->at.chain.hash &&
           method_of(w, first) ==
               peek_field(&w->namer.mem, w->at.first_nmethod, w->namer.vm->nmethod.method);
}

enum asgct_verdict asgct_compare(const struct walk *w, const struct asgct_trace *trace)
{
    struct chain chain = { 0 };
    bool named = true;
    for (jint i = 0; i < trace->count; i++) {
        uintptr_t method = method_of(w, &trace->frames[i]);
        named &= method != 0;
        chain = chain_join(chain, chain_of(method));
    }
    if (!named)
        return ASGCT_UNNAMED;
    if (chain.depth == w->at.chain.depth && chain.hash == w->at.chain.hash)
        return ASGCT_SAME;
    if (same_below_inlining(w, trace))
        return ASGCT_MISPLACED;
    bool short_of_root =
        chain.depth < w->at.chain.depth && asgct_last_method(w, trace) != walk_last_method(w);
    return short_of_root ? ASGCT_CUT_SHORT : ASGCT_DIFFERENT;
}

/* A continuation is entered through a native method. */
bool asgct_may_skip_frozen(const struct walk *w, const struct asgct_trace *trace)
{
    enum {
        FIRST_WITH_CONTINUATIONS = 19,
        NATIVE_BCI = -3
    };
    for (jint i = 1; i < trace->count && w->namer.vm->version >= FIRST_WITH_CONTINUATIONS; i++) {
        if (trace->frames[i].bci == NATIVE_BCI)
            return true;
    }
    return false;
}

void asgct_append(struct walk *w, const struct asgct_trace *trace)
{
    for (jint i = 0; i < trace->count; i++) {
        struct method_info info;
        if (!names_method(&w->namer, method_of(w, &trace->frames[i]), &info))
            info.id = 0;
        walk_push(w, stream_java_frame(STREAM_FRAME_JAVA, info.id, trace->frames[i].bci));
    }
}
