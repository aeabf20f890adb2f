#include "converters/output.h"

#include "converters/jfr/writer.h"
#include "converters/writers.h"
#include "profile/merge.h"
#include "profile/text_clean.h"

#include <errno.h>

static int write_whole_jfr(struct profile *p, FILE *out, struct error *err)
{
    struct jfr_writer *w;
    int rc = jfr_writer_new(out, &w, err);
    if (rc < 0)
        return rc;
    rc = jfr_writer_add(w, p, true, err);
    jfr_writer_free(w);
    return rc;
}

int jfr_write(const struct view *v, FILE *out, struct error *err)
{
    if (!view_is_filtered(v) && v->track_count == v->profile->track_count)
        return write_whole_jfr(v->profile, out, err);
    struct profile *part = profile_new();
    int rc = part ? profile_merge(part, v, err) : error_set(err, -ENOMEM, "cannot select events");
    if (part && rc == 0) {
        part->recording_id = 0; /* a selection cannot stand for its recording */
        rc = write_whole_jfr(part, out, err);
    }
    profile_free(part);
    return rc;
}

static int write_format(struct profile *p, enum output_format format, const struct options *options,
                        FILE *out, struct error *err)
{
#define WRITER_ROW(constant, writer, ...) [constant] = writer,
    static format_writer *const writers[] = { OUTPUT_FORMATS(WRITER_ROW) };
    struct view *v;
    int rc = view_new(p, options, &v, err);
    if (rc < 0)
        return rc;
    rc = writers[format](v, out, err);
    view_free(v);
    return rc;
}

int output_write(struct profile *p, enum output_format format, const struct options *options,
                 FILE *out, struct error *err)
{
    /*
     * Ids depend on the order in which a profile was filled. Reports are made from a copy whose ids
     * do not, so that a converted recording gives the same bytes as the live one. A profile that
     * cannot be copied is still written.
     */
    struct profile *copy = format_info(format)->shows_order ? profile_new() : NULL;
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
    if (!format_info(format)->holds_one_event || view_new(p, options, &v, note) < 0)
        return false;
    bool several = v->track_count > 1;
    if (several)
        error_say(note, 0, "this format holds one event, so it shows %s and leaves out",
                  text_of(p, v->tracks[0]->name));
    for (size_t i = 1; i < v->track_count; i++)
        error_append(note, " %s%s", text_of(p, v->tracks[i]->name),
                     i + 1 < v->track_count ? "," : "; choose with -e");
    view_free(v);
    return several;
}
