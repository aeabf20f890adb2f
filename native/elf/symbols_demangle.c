#include "native/elf/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#define STUB_SUFFIX "@plt"
#define CUT_MARK "..."

struct name_writer {
    char *text;
    size_t length;
    jmp_buf full;
};

/* A short mangled name can expand without end, and the demanglers have no other way to stop. */
static void write_piece(const char *piece, size_t length, void *context)
{
    struct name_writer *writer = context;
    size_t room = SYMBOL_NAME_SIZE - sizeof(CUT_MARK STUB_SUFFIX) - writer->length;
    memcpy(writer->text + writer->length, piece, min_u64(length, room));
    writer->length += min_u64(length, room);
    writer->text[writer->length] = '\0';
    if (length > room)
        longjmp(writer->full, 1);
}

static bool demangle(const char *name, struct name_writer *writer)
{
    if (setjmp(writer->full)) {
        memcpy(writer->text + writer->length, CUT_MARK, sizeof CUT_MARK);
        return true;
    }
    /* Rust's older scheme is also valid C++, so it goes first. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, write_piece, writer))
        return true;
    writer->length = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, write_piece, writer);
}

/* The length without a version, or the suffix that a compiler gives its copies of a function. */
static size_t plain_length(const char *name)
{
    static const char *const suffixes[] = { ".cold",      ".part.", ".isra.",      ".constprop.",
                                            ".lto_priv.", ".llvm.", ".localalias", ".__uniq." };
    size_t length = strcspn(name, "@");
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        const char *found = strstr(name, suffixes[i]);
        if (found)
            length = min_u64(length, (size_t)(found - name));
    }
    return length > 0 ? length : strlen(name);
}

bool symbol_display_name(const char *raw, bool stub, char *out)
{
    static const char internal[] = "__GI_"; /* glibc's prefix for calls to itself */
    if (strncmp(raw, internal, strlen(internal)) == 0 && raw[strlen(internal)])
        raw += strlen(internal);
    char plain[SYMBOL_NAME_SIZE - sizeof(CUT_MARK STUB_SUFFIX)];
    size_t length = plain_length(raw);
    (void)snprintf(plain, sizeof plain, "%.*s", (int)min_u64(length, sizeof plain), raw);

    struct name_writer writer = { .text = out };
    bool mangled = length < sizeof plain && demangle(plain, &writer) && writer.length > 0;
    if (!mangled)
        (void)snprintf(out, SYMBOL_NAME_SIZE, "%s%s", plain, length < sizeof plain ? "" : CUT_MARK);
    if (stub)
        memcpy(out + strlen(out), STUB_SUFFIX, sizeof STUB_SUFFIX);
    return mangled;
}
