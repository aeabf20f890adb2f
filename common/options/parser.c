#include "common/options/parser.h"

#include "common/text/text.h"

#include <errno.h>

int option_refuse(struct option_parser *parser, const char *format, ...)
{
    struct text reason = { 0 };
    va_list args;
    va_start(args, format);
    text_vadd(&reason, format, args);
    va_end(args);
    return error_say(parser->err, -EINVAL, "%s%s: %s", parser->scope == SCOPE_AGENT ? "" : "--",
                     parser->name, reason.chars);
}
