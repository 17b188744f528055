/* Requests in, replies out: framing, checksums, and the memory of the last reply.
 *
 * Every byte from the port is untrusted. The board speaks only when asked, because a write to
 * a host that holds the port open but does not read would block for ever.
 */
#ifndef TINYRADS_LINK_H
#define TINYRADS_LINK_H

#include "tinyrads_config.h"

#define TINYRADS_HEADER_BYTES 4 /* sequence number (2), opcode, and argument or status */

typedef struct tinyrads_request {
    uint8_t opcode, argument;
    const uint8_t *body;
    uint32_t size;
} tinyrads_request;

typedef struct tinyrads_link {
    uint8_t in[TINYRADS_REQUEST_BYTES];
    uint32_t in_size; /* one more than fits marks a frame as too long */
    uint8_t out[TINYRADS_HEADER_BYTES + TINYRADS_READ_BYTES + 4];
    uint32_t out_size;
    uint32_t answered; /* the checksum of the request that `out` answers */
} tinyrads_link;

/* Take one byte. True if it ends a new request, which must then get a reply. A repeated
 * request gets its old reply here, so that nothing is ever done twice. */
bool tinyrads_link_take(tinyrads_link *link, uint8_t byte, tinyrads_request *request);

/* Make room for `size` more bytes of reply, within TINYRADS_READ_BYTES in all. */
uint8_t *tinyrads_link_extend(tinyrads_link *link, uint32_t size);

/* Send the reply. Unless the status is OK, it has no body. */
void tinyrads_link_reply(tinyrads_link *link, tinyrads_status status);

#endif
