/* What the types and lengths of TLS records give away. Nothing is decrypted. */
#pragma once

#include "recorder/sockets/wire.h"

/* Follows a client's records to the end of its handshake. Positions are TCP sequence numbers. */
struct tls_handshake {
    bool is_under_way;
    bool changed_cipher;
    bool is_version_13;
    bool sent_encrypted; /* TLS 1.3: a record that was not Finished, such as a certificate */
    uint8_t flights;     /* that the client has begun; the caller counts them */
    uint32_t next_record;
};

/* Whether a message begins with a record of a handshake that is not disguised as data. */
bool tls_is_handshake(struct sample message);
/*
 * Takes a read, which began at `start`, when `received` had arrived. Once `is_under_way` is false,
 * `next_record` is where the client's data begins.
 */
void tls_handshake_read(struct tls_handshake *h, struct sample read, uint32_t start,
                        uint32_t length, uint32_t received);
/* Whether `length` bytes are an alert, such as close_notify. TLS 1.3 hides that, but for the size.
 */
bool tls_may_be_alert(struct sample message, uint32_t length);
/* Whether a message begins with a record of the size of HTTP/2's acknowledgement of SETTINGS. */
bool tls_may_be_http2(struct sample message);

enum {
    TLS_MOST_OVERHEAD = 38 /* of a record, in the usual cipher suites */
};
