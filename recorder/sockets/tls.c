#include "recorder/sockets/tls.h"

/* RFC 8446, section 5. */
enum {
    CHANGE_CIPHER_SPEC = 20,
    ALERT = 21,
    HANDSHAKE = 22,
    APPLICATION_DATA = 23,

    HEADER = 5,
    OVERHEAD_13 = 17, /* the true type, and the tag */
    JDK_PADDING = 16, /* T13PaddingHolder in sun/security/ssl/OutputRecord.java */
    OVERHEAD_12_GCM = 24,
};

static uint32_t record_length(const uint8_t *header)
{
    return (uint32_t)header[3] << 8 | header[4];
}

static bool holds_13(const uint8_t *header, uint32_t plain_length)
{
    uint32_t length = record_length(header) - OVERHEAD_13;
    return header[0] == APPLICATION_DATA &&
           (length == plain_length || length == plain_length + JDK_PADDING);
}

bool tls_is_handshake(struct sample message)
{
    return message.size >= HEADER && message.bytes[1] == 3 &&
           (message.bytes[0] == HANDSHAKE || message.bytes[0] == CHANGE_CIPHER_SPEC);
}

static void take_record(struct tls_handshake *h, const uint8_t *header)
{
    h->next_record += HEADER + record_length(header);
    if (header[0] == CHANGE_CIPHER_SPEC) {
        h->changed_cipher = true;
    } else if (header[0] == APPLICATION_DATA) {
        /* Finished is a header and a hash, by SHA-256 or SHA-384. */
        h->is_version_13 = h->sent_encrypted = true;
        h->is_under_way = !holds_13(header, 4 + 32) && !holds_13(header, 4 + 48);
    } else if (header[0] == HANDSHAKE && h->changed_cipher) {
        /* TLS 1.2's Finished is short. A second ClientHello, in TLS 1.3, is not. */
        h->is_under_way = record_length(header) > 96;
        h->changed_cipher = false;
    }
}

void tls_handshake_read(struct tls_handshake *h, struct sample read, uint32_t start,
                        uint32_t length, uint32_t received)
{
    while (h->is_under_way && (int32_t)(h->next_record - start) < (int64_t)length) {
        uint32_t offset = h->next_record - start;
        if ((uint64_t)offset + HEADER <= read.size) {
            take_record(h, read.bytes + offset);
            continue;
        }
        /* The header is beyond the sample. All that has come is then taken for the handshake. */
        h->is_under_way = !h->sent_encrypted && !h->changed_cipher && h->flights < 2;
        h->next_record = received;
        return;
    }
}

bool tls_may_be_alert(struct sample message, uint32_t length)
{
    /* The JDK sends two: user_canceled, and close_notify. */
    return message.size >= HEADER && length <= 2 * (TLS_MOST_OVERHEAD + 2) + HEADER &&
           (message.bytes[0] == ALERT || holds_13(message.bytes, 2));
}

bool tls_may_be_http2(struct sample message)
{
    enum {
        EMPTY_FRAME = 9
    };
    return message.size >= HEADER && message.bytes[0] == APPLICATION_DATA &&
           (holds_13(message.bytes, EMPTY_FRAME) ||
            record_length(message.bytes) == EMPTY_FRAME + OVERHEAD_12_GCM);
}
