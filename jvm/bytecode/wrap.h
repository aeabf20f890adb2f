/* What a wrapped method calls, and why a method may not be wrapped. */
#pragma once

#include "jvm/bytecode/class_file.h"

/* In java.lang, because every class loader and module can see that package. */
#define SPAN_HELPER_CLASS "java/lang/EverytickSpan"
#define SPAN_ENTER_NAME "enter"
#define SPAN_ENTER_DESCRIPTOR "(I)J"
#define SPAN_EXIT_NAME "exit"
#define SPAN_EXIT_DESCRIPTOR "(JI)V"

#define HOOK_HELPER_CLASS "java/lang/EverytickHook"
#define HOOK_ENTER_DESCRIPTOR "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;II)J"
#define HOOK_EXIT_DESCRIPTOR "(Ljava/lang/Object;JI)V"

enum wrap_style {
    WRAP_AS_SPAN,
    /*
     * Calls EverytickHook. Before the site, `enter` gets `this`, the first two parameters that are
     * references, and the first that is an int. Before the token, `exit` gets the reference that is
     * being returned. What the method lacks is null or 0.
     */
    WRAP_AS_HOOK,
};

enum wrap_result {
    WRAP_DONE,
    WRAP_ABSTRACT,
    WRAP_NATIVE,
    WRAP_CONSTRUCTOR, /* the verifier lets no handler cover the call of super() */
    WRAP_INTRINSIC,   /* the JIT would replace it, timing and all */
    WRAP_JIT_LIMIT,   /* it would grow past the size up to which HotSpot compiles methods */
    WRAP_TOO_LARGE,   /* code, a jump, locals, stack or constants would pass the format's limits */
    WRAP_MALFORMED,
    WRAP_RESULT_COUNT
};

/* The texts are modified UTF-8 inside the class file, and have no terminator. */
struct class_method {
    struct byte_reader class_name, name, descriptor;
    uint32_t access;
};
