#include "common/options/formats.h"

#include <string.h>
#include <strings.h>

#define FORMAT_ROW(constant, writer, ...) [constant] = { __VA_ARGS__ },
static const struct format_info FORMATS[OUTPUT_FORMAT_END] = { OUTPUT_FORMATS(FORMAT_ROW) };

const struct format_info *format_info(enum output_format format)
{
    return &FORMATS[format];
}

enum output_format format_named(const char *word)
{
    for (enum output_format format = OUTPUT_FORMAT_FIRST; format < OUTPUT_FORMAT_END; format++)
        for (const char *const *name = FORMATS[format].names; *name; name++)
            if (strcmp(*name, word) == 0)
                return format;
    return OUTPUT_BY_EXTENSION;
}

enum output_format format_of_path(const char *path)
{
    size_t length = strlen(path);
    for (enum output_format format = OUTPUT_FORMAT_FIRST; format < OUTPUT_FORMAT_END; format++)
        for (const char *const *end = FORMATS[format].extensions; *end; end++)
            if (length >= strlen(*end) && strcasecmp(path + length - strlen(*end), *end) == 0)
                return format;
    return OUTPUT_BY_EXTENSION;
}
