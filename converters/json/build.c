#include "converters/json/build.h"

#include "profile/text_clean.h"

#include <errno.h>

json_t *json_with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *json_then(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_count(uint64_t value)
{
    return json_integer((json_int_t)min_u64(value, INT64_MAX));
}

json_t *json_ms(uint64_t ns)
{
    return ns % NS_PER_MS ? json_real((double)ns / NS_PER_MS) : json_count(ns / NS_PER_MS);
}

json_t *json_name(struct profile *p, string_id id)
{
    return id ? json_string(text_of(p, id)) : json_null();
}

json_t *json_stack(const struct view *v, stack_id stack)
{
    struct profile *p = v->profile;
    json_t *frames = json_array();
    for (; stack; stack = stack_parent(p, stack))
        frames = json_then(frames, json_name(p, view_frame_name(v, stack_frame_id(p, stack))));
    return frames;
}

void json_add_note(void *context, const char *sentence, bool warning)
{
    (void)warning;
    json_t **array = context;
    *array = json_then(*array, json_string(sentence));
}

int json_finish(json_t *root, FILE *out, struct error *err)
{
    int rc = json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(root);
    if (rc != 0 && !ferror(out))
        return error_set(err, -ENOMEM, "cannot write the report");
    fputc('\n', out);
    return 0;
}
