#include "converters/html/payload.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

/* All of the page but its data, which mk/viewer.mk bundles from viewer/. */
__asm__(".pushsection .rodata\n"
        "viewer_page: .incbin \"viewer.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char viewer_page[] __attribute__((visibility("hidden")));

enum {
    BLOCK_SIZE = 13 * 1024, /* bytes that make a whole number of digits */
};

/* Differences of numbers up to this size are still exact in JavaScript. */
#define MAX_RISING (INT64_C(1) << 50)

struct column column_open(struct payload *payload, enum column_kind kind, uint64_t step)
{
    return (struct column){ payload, kind, step, .start = payload->columns.count };
}

/* Where `size` more bytes can be put; NULL when memory is short. */
static uint8_t *room_for(struct payload *payload, size_t size)
{
    if (ARRAY_RESERVE(payload->columns, payload->columns.count + size))
        return payload->columns.items + payload->columns.count;
    payload->failed = true;
    return NULL;
}

/* The difference from the last number, with its sign in the lowest bit. */
static uint64_t difference_from_last(struct column *column, int64_t number)
{
    int64_t step = (int64_t)column->step;
    int64_t steps = number / step - (number % step < 0);
    steps = steps > MAX_RISING ? MAX_RISING : steps < -MAX_RISING ? -MAX_RISING : steps;
    int64_t difference = steps - column->previous;
    column->previous = steps;
    return difference < 0 ? 2 * (uint64_t)-difference - 1 : 2 * (uint64_t)difference;
}

void column_add(struct column *column, uint64_t value)
{
    if (column->kind == COLUMN_RISING)
        value = difference_from_last(column, (int64_t)value);
    else if (column->step > 1)
        value /= column->step;
    uint8_t *bytes = room_for(column->payload, MAX_VARINT);
    if (!bytes)
        return;
    size_t size = 0;
    do {
        column->lengths[size]++;
        bytes[size++] = (uint8_t)(value > 0x7f ? value | 0x80 : value);
    } while (value >>= 7);
    column->payload->columns.count += size;
    column->count++;
}

void column_add_text(struct column *column, const char *text)
{
    size_t size = strlen(text) + 1;
    uint8_t *bytes = room_for(column->payload, size);
    if (!bytes)
        return;
    memcpy(bytes, text, size);
    column->payload->columns.count += size;
    column->count++;
}

/*
 * Puts all the varints' first bytes together, then their second bytes, and so on: deflate does much
 * better when the noisy low bits are apart from the high ones. Returns where each plane begins.
 */
static json_t *split_into_planes(struct column *column, size_t size)
{
    json_t *planes = json_array();
    if (column->kind == COLUMN_TEXTS || !size || column->payload->failed)
        return planes;
    size_t next[MAX_VARINT];
    for (size_t plane = 0, at = 0; plane < MAX_VARINT; at += column->lengths[plane++]) {
        next[plane] = at;
        if (column->lengths[plane])
            payload_append(column->payload, planes, json_integer((json_int_t)at));
    }
    if (!column->lengths[1])
        return planes;
    uint8_t *bytes = column->payload->columns.items + column->start;
    uint8_t *sorted = malloc(size);
    column->payload->failed |= !sorted;
    for (size_t i = 0, plane = 0; sorted && i < size; i++) {
        sorted[next[plane]++] = bytes[i];
        plane = bytes[i] > 0x7f ? plane + 1 : 0;
    }
    if (sorted)
        memcpy(bytes, sorted, size);
    free(sorted);
    return planes;
}

json_t *column_close(struct column *column)
{
    static const char *const kinds[] = { "ids", "amounts", "rising", "texts" };
    size_t size = column->payload->columns.count - column->start;
    return json_pack("{ss sI sI sI sI so}", "column", kinds[column->kind], "at",
                     (json_int_t)column->start, "bytes", (json_int_t)size, "count",
                     (json_int_t)column->count, "step", (json_int_t)column->step, "planes",
                     split_into_planes(column, size));
}

void payload_set(struct payload *payload, json_t *object, const char *key, json_t *value)
{
    payload->failed |= json_object_set_new(object, key, value) != 0;
}

void payload_append(struct payload *payload, json_t *array, json_t *value)
{
    payload->failed |= json_array_append_new(array, value) != 0;
}

/* From '#' to '~', without the '<' that could end the element. */
static char base91_digit(uint32_t value)
{
    return (char)('#' + value + ('#' + value >= '<'));
}

/*
 * Two digits hold 13 bits, the low digit first, which makes a page 8% smaller than base64 would.
 * Six bits or fewer at the end take one digit, so that no padding reads as a byte.
 */
static void write_base91(const uint8_t *bytes, size_t size, FILE *out)
{
    char text[BLOCK_SIZE / 13 * 16];
    size_t length = 0;
    uint32_t bits = 0;
    unsigned count = 0;
    for (size_t at = 0; at < size || count; bits >>= 13, count -= count < 13 ? count : 13) {
        for (; at < size && count < 13; count += 8)
            bits |= (uint32_t)bytes[at++] << count;
        text[length++] = base91_digit((bits & 0x1fff) % 91);
        if (count > 6)
            text[length++] = base91_digit((bits & 0x1fff) / 91);
    }
    fwrite(text, 1, length, out);
}

/* Only the last block can be short, so only it is padded. */
static void write_deflated(z_stream *z, const char *json, const struct payload *payload, FILE *out)
{
    const uint8_t *parts[] = { (const uint8_t *)json, payload->columns.items };
    const size_t sizes[] = { strlen(json) + 1, payload->columns.count };
    uint8_t block[BLOCK_SIZE];
    size_t next = 0;
    for (int rc = Z_OK; rc == Z_OK;) {
        z->next_out = block;
        z->avail_out = sizeof block;
        while (rc == Z_OK && z->avail_out) {
            if (!z->avail_in && next < ARRAY_SIZE(parts)) {
                z->next_in = parts[next];
                z->avail_in = (uInt)sizes[next++];
            }
            rc = deflate(z, next == ARRAY_SIZE(parts) ? Z_FINISH : Z_NO_FLUSH);
        }
        write_base91(block, sizeof block - z->avail_out, out);
    }
}

/* Not json_dumps, which in Jansson 2.14 drops part of a key when its buffer cannot grow. */
static char *json_text(const json_t *root)
{
    size_t size = json_dumpb(root, NULL, 0, JSON_COMPACT);
    char *text = size ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(root, text, size, JSON_COMPACT) == size)
        return text;
    free(text);
    return NULL;
}

int payload_write_page(const struct payload *payload, const json_t *root, FILE *out,
                       struct error *err)
{
    if (payload->columns.count > INT32_MAX)
        return error_say(err, -EFBIG,
                         "the profile is too large for one page; narrow it with --from and --to");
    char *json = payload->failed ? NULL : json_text(root);
    z_stream z = { 0 };
    /* Short repeats among noisy bytes are chance, and cost more than they save. */
    if (!json || deflateInit2(&z, 5, Z_DEFLATED, MAX_WBITS, MAX_MEM_LEVEL, Z_FILTERED) != Z_OK) {
        free(json);
        return error_set(err, -ENOMEM, "cannot make the page");
    }
    fputs(viewer_page, out);
    fputs("<script id=\"payload\" type=\"application/octet-stream\">", out);
    write_deflated(&z, json, payload, out);
    fputs("</script>\n</html>\n", out);
    deflateEnd(&z);
    free(json);
    if (fflush(out) != 0 || ferror(out))
        return error_set(err, errno ? -errno : -EIO, "cannot write the page");
    return 0;
}
