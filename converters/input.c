#include "converters/input.h"

#include "profile/huge_pages.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>

enum {
    READ_BYTES = 1 << 18,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

static size_t read_some(struct input *in, uint8_t *into, size_t room)
{
    ssize_t got = TEMP_FAILURE_RETRY(read(in->fd, into, room));
    if (got < 0)
        in->failure = error_set(in->err, -errno, "cannot read %s", in->name);
    in->ended = got <= 0;
    return got < 0 ? 0 : (size_t)got;
}

static size_t unpack_some(struct input *in, uint8_t *into, size_t room)
{
    z_stream *z = &in->zlib;
    if (!z->avail_in) {
        z->next_in = in->block;
        z->avail_in = (uInt)read_some(in, in->block, sizeof in->block);
    }
    z->next_out = into;
    z->avail_out = (uInt)room;
    uInt offered = z->avail_in;
    int status = inflate(z, Z_NO_FLUSH);
    size_t got = room - z->avail_out;
    in->packed_bytes += offered - z->avail_in;
    in->between_members = status == Z_STREAM_END || (in->between_members && !offered);
    in->ended = in->failure || (in->ended && !got);
    if (status == Z_STREAM_END) {
        inflateReset(z);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        in->damage = "damaged";
        in->ended = true;
    } else if (in->ended && !in->between_members) {
        in->damage = "cut off";
    }

    uint64_t unpacked = in->offset + in->size + got;
    if (unpacked > LIMIT_GZIP_FREE_BYTES && unpacked / LIMIT_GZIP_RATIO > in->packed_bytes)
        in->failure = error_say(in->err, -EFBIG,
                                "%s unpacks to over %d times its size, which is past the limit; "
                                "if you trust it, gunzip it first",
                                in->name, LIMIT_GZIP_RATIO);
    return got;
}

bool input_want(struct input *in, size_t wanted)
{
    while (in->size < wanted && !in->ended && !in->failure) {
        size_t start = in->data ? (size_t)(in->data - in->buffer.items) : 0;
        /* Moving only what is shorter than the gap before it keeps the cost linear. */
        if (start && start >= in->size) {
            memmove(in->buffer.items, in->data, in->size);
            start = 0;
        }
        if (!ARRAY_RESERVE(in->buffer, start + in->size + READ_BYTES)) {
            in->failure = error_set(in->err, -ENOMEM, "cannot read %s", in->name);
            break;
        }
        prefer_huge_pages(in->buffer.items);
        in->data = in->buffer.items + start;
        uint8_t *end = in->buffer.items + start + in->size;
        in->size += in->packed ? unpack_some(in, end, READ_BYTES) : read_some(in, end, READ_BYTES);
    }
    return in->size >= wanted;
}

void input_skip(struct input *in, size_t count)
{
    in->data += count;
    in->size -= count;
    in->offset += count;
}

/*
 * The C library's iconv cannot do this in the static command: its UTF-16 is a module that is loaded
 * at run time.
 */
static void replace_utf16(struct input *in, bool other_byte_order)
{
    (void)input_want(in, SIZE_MAX);
    if (in->failure)
        return;
    uint16_t *units = memmove(in->buffer.items, in->data, in->size);
    size_t count = in->size / sizeof *units, size = 0;
    for (size_t i = 0; other_byte_order && i < count; i++)
        units[i] = __builtin_bswap16(units[i]);
    uint8_t *text = u16_to_u8(units, count, NULL, &size);
    if (!text) {
        in->failure = error_set(in->err, -errno, "cannot read %s as UTF-16", in->name);
        return;
    }
    free(in->buffer.items);
    in->data = in->buffer.items = text;
    in->size = in->buffer.capacity = size;
    in->was_utf16 = true;
}

bool input_as_utf8(struct input *in)
{
    static const char UTF8_MARK[] = "\ufeff";
    uint16_t mark = 0;
    if (input_want(in, sizeof mark))
        memcpy(&mark, in->data, sizeof mark);
    if (mark == 0xfeff || mark == 0xfffe)
        replace_utf16(in, mark == 0xfffe);
    if (input_want(in, strlen(UTF8_MARK)) && memcmp(in->data, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        input_skip(in, strlen(UTF8_MARK));
    return !in->failure;
}

struct input *input_new(int fd, const char *name, struct error *err)
{
    struct input *in = calloc(1, sizeof *in);
    if (!in || !ARRAY_RESERVE(in->buffer, sizeof in->block)) {
        free(in);
        return NULL;
    }
    in->fd = fd;
    in->name = name;
    in->err = err;
    in->data = in->buffer.items;
    size_t got = 0;
    while (got < 2 && !in->ended)
        got += read_some(in, in->block + got, sizeof in->block - got);

    in->packed = got >= 2 && in->block[0] == 0x1f && in->block[1] == 0x8b;
    if (!in->packed) {
        memcpy(in->buffer.items, in->block, got);
        in->size = got;
        return in;
    }
    in->zlib = (z_stream){ .next_in = in->block, .avail_in = (uInt)got };
    if (inflateInit2(&in->zlib, GZIP_WINDOW_BITS) == Z_OK)
        return in;
    input_free(in);
    return NULL;
}

void input_free(struct input *in)
{
    if (!in)
        return;
    if (in->packed)
        inflateEnd(&in->zlib);
    free(in->buffer.items);
    free(in);
}
