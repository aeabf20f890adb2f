#include "converters/output.h"

#include "converters/html.h"
#include "converters/merge.h"
#include "converters/text_clean.h"
#include "converters/writers.h"

#include <errno.h>

static int write_format(struct profile *p, enum output_format format, const struct options *options,
                        FILE *out, struct error *err)
{
    struct view *v;
    int rc = view_new(p, options, &v, err);
    if (rc < 0)
        return rc;
    switch (format) {
    case OUTPUT_COLLAPSED:
        rc = collapsed_write(v, out, err);
        break;
    case OUTPUT_JSON:
        rc = json_write(v, out, err);
        break;
    case OUTPUT_TEXT:
        rc = text_write(v, out, err);
        break;
    default:
        rc = error_say(err, -ENOTSUP, "cannot write this format");
    }
    view_free(v);
    return rc;
}

int output_write(struct profile *p, enum output_format format, const struct options *options,
                 FILE *out, struct error *err)
{
    /*
     * Ids depend on the order in which a profile was filled. Reports are made from a copy whose ids
     * do not, so that a converted recording gives the same bytes as the live one. Collapsed stacks
     * and JFR show no trace of the ids, and a profile that cannot be copied is still written.
     */
    struct profile *copy =
        format == OUTPUT_COLLAPSED || format == OUTPUT_JFR ? NULL : profile_new();
    if (copy && profile_merge_all(copy, p, err) < 0) {
        profile_free(copy);
        copy = NULL;
    }
    struct profile *source = copy ? copy : p;
    bool was_short = source->out_of_memory;
    int rc = write_format(source, format, options, out, err);
    if (rc == 0 && source->out_of_memory && !was_short)
        rc = error_set(err, -ENOMEM, "cannot name the frames");
    if (rc == 0 && (fflush(out) != 0 || ferror(out)))
        rc = error_set(err, errno ? -errno : -EIO, "cannot write the report");
    profile_free(copy);
    return rc;
}

bool output_leaves_out(struct profile *p, enum output_format format, const struct options *options,
                       struct error *note)
{
    struct view *v;
    if ((format != OUTPUT_COLLAPSED && format != OUTPUT_PPROF) ||
        view_new(p, options, &v, note) < 0)
        return false;
    bool several = v->track_count > 1;
    if (several)
        error_say(note, 0, "this format holds one event, so it shows %s and leaves out",
                  text_of(p, v->tracks[0]->name));
    for (size_t i = 1; i < v->track_count; i++)
        error_say(note, 0, "%s %s%s", note->message, text_of(p, v->tracks[i]->name),
                  i + 1 < v->track_count ? "," : "; choose with -e");
    view_free(v);
    return several;
}
