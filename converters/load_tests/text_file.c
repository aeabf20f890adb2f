#include "converters/load_tests/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    BLOCK_BYTES = 1 << 20,
    /* Past so many bytes, gzip that packs better than any load test's results is refused. */
    ANY_RATIO_BYTES = 32 << 20,
    MAX_RATIO = 250,
};

/* UCS-2 is built into the C library, where UTF-16 is a module that a static program cannot load. */
static const char *wide_encoding(const struct text_file *file)
{
    if (file->bytes.count < 2)
        return NULL;
    if (memcmp(file->bytes.items, "\xff\xfe", 2) == 0)
        return "UCS-2LE";
    return memcmp(file->bytes.items, "\xfe\xff", 2) == 0 ? "UCS-2BE" : NULL;
}

static int read_blocks(struct text_file *file, gzFile in, const char *path, struct error *err)
{
    for (int got = 1; got > 0;) {
        if (!ARRAY_RESERVE(file->bytes, file->bytes.count + BLOCK_BYTES))
            return error_set(err, -ENOMEM, "cannot read %s", path);
        got = gzread(in, file->bytes.items + file->bytes.count, BLOCK_BYTES);
        file->bytes.count += got > 0 ? (size_t)got : 0;
        if (file->bytes.count >= TEXT_FILE_MAX_BYTES)
            return error_say(err, -EFBIG,
                             "%s holds 1 GiB of text or more; cut it to the recording's time",
                             path);
        if (file->bytes.count > ANY_RATIO_BYTES && gzoffset(in) > 0 &&
            file->bytes.count / MAX_RATIO > (size_t)gzoffset(in))
            return error_say(
                err, -EFBIG,
                "%s grows over %d times when unpacked; if it is meant to, unpack it first", path,
                MAX_RATIO);
        if (file->bytes.count <= BLOCK_BYTES && !wide_encoding(file) &&
            memchr(file->bytes.items, 0, file->bytes.count))
            return error_say(err, -EINVAL, "%s is not text; save it as CSV in UTF-8", path);
    }
    int code;
    gzerror(in, &code);
    if (code == Z_ERRNO)
        return error_set(err, -errno, "cannot read %s", path);
    return code ? error_say(err, -EINVAL, "%s is a damaged or cut-off gzip file", path) : 0;
}

static int narrow(struct text_file *file, const char *encoding, const char *path, struct error *err)
{
    size_t size = file->bytes.count / 2 * 3;
    char *text = malloc(size);
    iconv_t converter = text ? iconv_open("UTF-8//IGNORE", encoding) : (iconv_t)-1;
    if (converter == (iconv_t)-1) {
        int rc = error_set(err, -errno, "cannot read %s as UTF-16", path);
        free(text);
        return rc;
    }
    char *in = file->bytes.items;
    char *out = text;
    size_t in_left = file->bytes.count;
    size_t out_left = size;
    /* It may return after each character that it ignores. */
    for (size_t before = 0; in_left != before;) {
        before = in_left;
        iconv(converter, &in, &in_left, &out, &out_left);
    }
    iconv_close(converter);
    free(file->bytes.items);
    *file = (struct text_file){ { text, size - out_left, size } };
    return 0;
}

int text_file_read(struct text_file *file, const char *path, struct error *err)
{
    errno = ENOMEM;
    gzFile in = gzopen(path, "rbe");
    if (!in)
        return error_set(err, -errno, "cannot open %s", path);
    int rc = read_blocks(file, in, path, err);
    gzclose(in);
    const char *encoding = rc == 0 ? wide_encoding(file) : NULL;
    return encoding ? narrow(file, encoding, path, err) : rc;
}
