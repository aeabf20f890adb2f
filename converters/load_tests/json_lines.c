#include "converters/load_tests/json_lines.h"

#include "common/text/date.h"

#include <errno.h>
#include <string.h>

bool json_first_line_has(const struct results *r, const char *const *keys)
{
    struct line line = { 0 };
    if (!results_next_line(r, &line) || *line.at != '{')
        return false;
    json_t *object = json_loadb(line.at, line.length, JSON_ALLOW_NUL, NULL);
    while (*keys && json_object_get(object, *keys))
        keys++;
    json_decref(object);
    return !*keys;
}

int json_each_line(struct results *r, const char *needle, json_line_handler *handler,
                   struct error *err)
{
    int rc = 0;
    for (struct line line = { 0 }; rc == 0 && results_next_line(r, &line);) {
        if (!memmem(line.at, line.length, needle, strlen(needle)))
            continue;
        json_error_t problem;
        json_t *value = json_loadb(line.at, line.length, JSON_ALLOW_NUL, &problem);
        if (value)
            rc = handler(r, value, line.number, err);
        else if (!*problem.text || json_error_code(&problem) == json_error_out_of_memory)
            rc = error_set(err, -ENOMEM, "cannot read %s", r->name);
        else
            results_bad_row(r, line.number, "is not JSON: %s", problem.text);
        json_decref(value);
    }
    return rc;
}

bool json_time(const json_t *value, uint64_t *ns)
{
    struct date date;
    if (!json_is_string(value) || !date_parse(json_string_value(value), 0, &date))
        return false;
    *ns = date.ns;
    return date.has_zone;
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
