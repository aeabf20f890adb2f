#include "jvm/bytecode/parameters.h"

#include <errno.h>
#include <stdlib.h>

struct repair {
    const struct class_file *file;
    const struct class_outline *outline;
    struct byte_writer constants, rest;
    uint32_t pool_count;
    uint32_t parameters_name; /* the constant "MethodParameters"; 0 until it is needed */
    int added, error;
};

static uint32_t find_or_add_text(struct repair *r, struct byte_reader text)
{
    uint32_t index = pool_find_text(&r->file->pool, text);
    if (index)
        return index;
    if (text.bad)
        r->error = -EINVAL;
    pool_put_text(&r->constants, (const char *)text.at, text.left);
    return r->pool_count++;
}

/* The pools have the same indexes, unless another agent has built the file anew. */
static uint32_t text_in_file(struct repair *r, uint32_t index_in_outline)
{
    struct byte_reader text = pool_text(&r->outline->pool, index_in_outline);
    if (bytes_same(pool_text(&r->file->pool, index_in_outline), text))
        return index_in_outline;
    return find_or_add_text(r, text);
}

/* The same method in the outline, if it has MethodParameters there. Otherwise NULL. */
static const struct declared_method *find_parameters(const struct repair *r,
                                                     const struct class_member *member)
{
    const struct class_outline *outline = r->outline;
    struct byte_reader name = pool_text(&r->file->pool, member->name);
    struct byte_reader descriptor = pool_text(&r->file->pool, member->descriptor);
    for (size_t i = 0; i < outline->methods.count; i++) {
        const struct declared_method *method = &outline->methods.items[i];
        if (method->has_parameters && bytes_same(pool_text(&outline->pool, method->name), name) &&
            bytes_same(pool_text(&outline->pool, method->descriptor), descriptor))
            return method;
    }
    return NULL;
}

static void put_method(struct repair *r, const struct class_member *member)
{
    static const char NAME[] = "MethodParameters";
    bool has_them = class_file_attribute(r->file, member->attributes, NAME).whole.at;
    const struct declared_method *method = has_them ? NULL : find_parameters(r, member);
    if (!method) {
        bytes_put(&r->rest, member->whole.at, member->whole.left);
        return;
    }
    bytes_put(&r->rest, member->whole.at, member->whole.left - member->attributes.left);
    struct byte_reader table = member->attributes;
    uint32_t count = bytes_u2(&table);
    if (count == UINT16_MAX)
        r->error = -E2BIG;
    bytes_put_u2(&r->rest, count + 1);
    bytes_copy(&r->rest, &table, table.left);
    r->added++;

    if (!r->parameters_name)
        r->parameters_name = find_or_add_text(r, bytes_of_text(NAME));
    size_t begun = bytes_begin_attribute(&r->rest, r->parameters_name);
    bytes_put_u1(&r->rest, method->parameter_count);
    for (uint32_t i = 0; i < method->parameter_count; i++) {
        struct method_parameter one = r->outline->parameters.items[method->first_parameter + i];
        bytes_put_u2(&r->rest, one.name ? text_in_file(r, one.name) : 0);
        bytes_put_u2(&r->rest, one.flags);
    }
    bytes_end_attribute(&r->rest, begun);
}

static int repair(const struct class_file *file, const struct class_outline *outline,
                  struct byte_writer *out)
{
    struct repair r = { .file = file,
                        .outline = outline,
                        .constants.budget = INT32_MAX / 4,
                        .rest.budget = INT32_MAX / 4,
                        .pool_count = file->pool.count };
    struct byte_reader methods = file->methods;
    for (uint32_t i = 0; i < file->method_count; i++) {
        struct class_member member = class_file_member(&methods);
        put_method(&r, &member);
    }
    bytes_put(&r.rest, file->attributes.at, file->attributes.left);

    int rc = r.error ? r.error : r.added;
    if (rc > 0 && r.pool_count > UINT16_MAX)
        rc = -E2BIG;
    if (rc > 0 && (r.constants.full || r.rest.full ||
                   !class_file_write(file, r.pool_count, &r.constants, &r.rest, out)))
        rc = -ENOMEM;
    free(r.constants.bytes.items);
    free(r.rest.bytes.items);
    return rc;
}

int parameters_restore(const uint8_t *data, size_t size, const struct class_outline *outline,
                       struct byte_writer *out)
{
    struct class_file file;
    int rc = class_file_read(data, size, &file);
    if (rc == 0)
        rc = repair(&file, outline, out);
    class_file_release(&file);
    return rc;
}
