/* Wraps every method of any input. What comes out must be a class that can be wrapped again. */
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char name[64];
    class_file_name(data, size, name, sizeof name);

    int malformed = 0, malformed_again = 0;
    struct byte_writer once, twice;
    if (class_rewrite(data, size, &(struct rewrite_plan){ &malformed, choose, report }, &once) <= 0)
        return 0;
    if (once.bytes.count > size + REWRITE_MAX_GROWTH)
        abort();
    int rc = class_rewrite(once.bytes.items, once.bytes.count,
                           &(struct rewrite_plan){ &malformed_again, choose, report }, &twice);
    if (rc == -EINVAL || (malformed == 0 && malformed_again > 0))
        abort();
    if (rc > 0)
        free(twice.bytes.items);
    free(once.bytes.items);
    return 0;
}
