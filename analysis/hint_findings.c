#include "analysis/hint_findings.h"

#include "profile/rules/hints.h"

static bool matches_a_frame(const struct profile *p, enum hint hint)
{
    for (frame_id id = 1; id < p->frames.count; id++) {
        const struct frame *frame = frame_at(p, id);
        if (frame_is_java(frame) &&
            hint_matches(p, hint, profile_text(p, frame->owner), profile_text(p, frame->name)))
            return true;
    }
    return false;
}

void say_unmatched_hints(struct wording *w)
{
    static const char *const options[HINT_COUNT] = {
        [HINT_APP] = "--app", [HINT_IDLE] = "--idle", [HINT_BUSY] = "--busy"
    };
    const struct profile *p = w->analysis->profile;
    for (enum hint hint = 0; hint < HINT_COUNT; hint++) {
        if (!p->hints[hint] || matches_a_frame(p, hint))
            continue;
        say(w,
            "%s matches no frame. Give a package, a class or a method, such as com.shop or "
            "Orders.place, in quotes if it has a $ or a *.",
            options[hint]);
        note_done(w, true);
    }
}
