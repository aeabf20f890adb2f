#include "analysis/pinning_words.h"

#include "profile/rules/pinning.h"

#include <string.h>

static bool is_by(struct pinning pinning, const char *reason)
{
    return pinning.reason && strcmp(pinning.reason, reason) == 0;
}

static void say_holder(struct wording *w, struct pinning pinning, stack_id stack)
{
    if (!pinning.holder)
        return;
    if (pinning.holder == stack_site(w->analysis->facts, stack) && is_by(pinning, "synchronized")) {
        say(w, " by synchronized there");
        return;
    }
    struct report_options naming = {
        .dots = true, .normalize = true, .lines = true, .simple = w->analysis->options.report.simple
    };
    struct profile *p = w->analysis->profile;
    say(w, " by %s %.300s",
        is_by(pinning, "native")       ? "the native method"
        : is_by(pinning, "class_init") ? "the class initializer"
                                       : "synchronized in",
        profile_text(p, frame_name(p, stack_frame_id(p, pinning.holder), &naming)));
}

bool say_pinned_clause(struct wording *w, enum cause cause, stack_id stack)
{
    struct pinning pinning = stack_pinning(w->analysis->profile, stack, cause);
    if (pinning.is_pinned) {
        say(w, ", pinned to its carrier");
        say_holder(w, pinning, stack);
    }
    return pinning.is_pinned;
}

void say_pinning_fix(struct wording *w, enum cause cause, stack_id stack)
{
    struct pinning pinning = stack_pinning(w->analysis->profile, stack, cause);
    if (is_by(pinning, "synchronized"))
        say(w, " To end the pinning, use a ReentrantLock there, or JDK 24 or later.");
    else if (pinning.holder)
        say(w, " To end the pinning, move the wait out of that call.");
}

void say_pinning(struct wording *w, enum cause cause, stack_id stack)
{
    struct pinning pinning = stack_pinning(w->analysis->profile, stack, cause);
    if (!pinning.is_pinned)
        return;
    say(w, " Its virtual thread was pinned to its carrier");
    say_holder(w, pinning, stack);
    say(w, ", so no other could run there.");
    say_pinning_fix(w, cause, stack);
}
