#include "common/text/wrap.h"

#include <stdbool.h>
#include <string.h>

enum {
    WIDTH = 100
};

void text_wrap(const char *lead, const char *text, int indent, FILE *out)
{
    int column = fprintf(out, "%s", lead);
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " ");
        /* A number stays with its unit. */
        if (text[length] && length && strchr("0123456789", text[length - 1]))
            length += 1 + (int)strcspn(text + length + 1, " ");
        if (!first && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (!first)
            column += fprintf(out, " ");
        column += fprintf(out, "%.*s", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}
