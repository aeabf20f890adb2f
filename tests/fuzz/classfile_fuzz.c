/* Wraps every method of any input. What comes out must be a class that can be wrapped again. */
#include "jvm/bytecode/parameters.h"
#include "jvm/bytecode/rewrite.h"

#include <errno.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int choose(void *context, const struct class_method *method)
{
    (void)context;
    return (int)(method->access % REWRITE_MAX_SITE);
}

static void report(void *context, const struct class_method *method, int site,
                   enum wrap_result result)
{
    (void)method, (void)site;
    int *malformed = context;
    *malformed += result == WRAP_MALFORMED;
}

/* Gives the first method a parameter. After that, it must lack none. */
static void restore_parameters(const uint8_t *data, size_t size)
{
    struct class_file file;
    if (class_file_read(data, size, &file) == 0 && file.method_count > 0) {
        struct class_member first =
            class_file_member(&(struct byte_reader){ file.methods.at, file.methods.left, false });
        struct declared_method method = { first.name, first.descriptor, 0, true, 0, 1 };
        struct method_parameter parameter = { (uint16_t)first.name, 0 };
        const struct class_outline outline = { file.pool, { &method, 1, 1 }, { &parameter, 1, 1 } };
        struct byte_writer once, twice;
        if (parameters_restore(data, size, &outline, &once) > 0) {
            if (parameters_restore(once.bytes.items, once.bytes.count, &outline, &twice) != 0)
                abort();
            free(once.bytes.items);
        }
    }
    class_file_release(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    restore_parameters(data, size);
    char name[64];
    class_file_name(data, size, name, sizeof name);

    int malformed = 0, malformed_again = 0;
    struct byte_writer once, twice;
    if (class_rewrite(data, size,
                      &(struct rewrite_plan){ &malformed, choose, report, WRAP_AS_SPAN },
                      &once) <= 0)
        return 0;
    if (once.bytes.count > size + REWRITE_MAX_GROWTH)
        abort();
    int rc = class_rewrite(once.bytes.items, once.bytes.count,
                           &(struct rewrite_plan){ &malformed_again, choose, report, WRAP_AS_HOOK },
                           &twice);
    if (rc == -EINVAL || (malformed == 0 && malformed_again > 0))
        abort();
    if (rc > 0)
        free(twice.bytes.items);
    free(once.bytes.items);
    return 0;
}
