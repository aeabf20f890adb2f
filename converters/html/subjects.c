/* The peers and files that a page names. */
#include "analysis/wait_table_output.h"
#include "converters/html/page.h"
#include "profile/text_clean.h"

uint32_t html_subject(struct html_page *page, string_id name)
{
    uint32_t number = name ? key_set_add(&page->subjects, name) : 0;
    page->payload.failed |= name && !number;
    return number;
}

static string_id subject_name(const struct html_page *page, size_t number)
{
    return number ? (string_id)page->subjects.keys[number] : 0;
}

void html_add_subjects(struct html_page *page)
{
    struct profile *p = page->profile;
    struct payload *out = &page->payload;
    size_t n = page->subjects.table.count + 1;
    bool *is_file = calloc(n, sizeof *is_file);
    out->failed |= !is_file;
    if (!is_file)
        return;
    for (size_t i = 0; i < p->attributes.count; i++)
        is_file[key_set_find(&page->subjects, p->attributes.items[i].values[ATTRIBUTE_FILE])] =
            true;
    json_t *names = TEXTS_OF(out, i, n, text_of(p, subject_name(page, i)));
    json_t *files = COLUMN_OF(out, COLUMN_IDS, 1, i, n, i && is_file[i]);
    payload_set(out, page->report, "subjects",
                json_pack("{so so ss}", "name", names, "isFile", files, "caveat",
                          wait_table_caveat(&page->analysis->waits).text));
    free(is_file);
}
