#include "tinyrads_link.h"

#include "tinyrads_bytes.h"
#include "tinyrads_port.h"

/* A reply that ends with a full USB packet, 64 bytes, can stick in the host's driver. */
typedef struct packet {
    uint8_t bytes[63];
    uint32_t size;
} packet;

static void put(packet *packet, uint8_t byte) {
    if (packet->size == sizeof packet->bytes) {
        tinyrads_port_write(packet->bytes, packet->size);
        packet->size = 0;
    }
    packet->bytes[packet->size++] = byte;
}

/* COBS, between two zeros: the first ends whatever half frame came before. */
static void send(const uint8_t *message, uint32_t size) {
    packet packet;
    packet.size = 0;
    put(&packet, 0);
    for (uint32_t at = 0; at <= size;) {
        uint32_t run = 0;
        while (run < 254 && at + run < size && message[at + run]) {
            run++;
        }
        put(&packet, (uint8_t)(run + 1));
        for (uint32_t n = 0; n < run; n++) {
            put(&packet, message[at++]);
        }
        at += run < 254;
    }
    put(&packet, 0);
    tinyrads_port_write(packet.bytes, packet.size);
}

/* Undo COBS in place. Returns the message's size, or 0 if the frame is no COBS. */
static uint32_t decode(uint8_t *frame, uint32_t size) {
    uint32_t length = 0;
    for (uint32_t at = 0; at < size;) {
        uint32_t run = frame[at++] - 1u;
        if (run > size - at) {
            return 0;
        }
        for (uint32_t n = 0; n < run; n++) {
            frame[length++] = frame[at++];
        }
        if (run < 254 && at < size) {
            frame[length++] = 0;
        }
    }
    return length;
}

static uint32_t seal(uint8_t *message, uint32_t size) {
    tinyrads_put32(message + size, tinyrads_crc(0, message, size));
    return size + 4;
}

bool tinyrads_link_take(tinyrads_link *link, uint8_t byte, tinyrads_request *request) {
    uint32_t size = link->in_size;
    if (byte) {
        if (size < sizeof link->in) {
            link->in[size] = byte;
        }
        link->in_size += size <= sizeof link->in;
        return false;
    }
    if (!size) {
        return false;
    }
    link->in_size = 0;

    size = size <= sizeof link->in ? decode(link->in, size) : 0;
    uint32_t crc = size >= TINYRADS_HEADER_BYTES + 4 ? tinyrads_get32(link->in + size - 4) : 0;
    if (size < TINYRADS_HEADER_BYTES + 4 || crc != tinyrads_crc(0, link->in, size - 4)) {
        uint8_t complaint[TINYRADS_HEADER_BYTES + 4] = {0, 0, 0, TINYRADS_STATUS_DAMAGED};
        send(complaint, seal(complaint, TINYRADS_HEADER_BYTES));
        return false;
    }
    /* A new host may well open with the very HELLO that the last one did. */
    uint8_t opcode = link->in[2];
    if (link->out_size && crc == link->answered && opcode != TINYRADS_OPCODE_HELLO &&
        __builtin_memcmp(link->in, link->out, 3) == 0) {
        send(link->out, link->out_size);
        return false;
    }

    link->answered = crc;
    __builtin_memcpy(link->out, link->in, 3);
    link->out_size = TINYRADS_HEADER_BYTES;
    *request = (tinyrads_request){opcode, link->in[3], link->in + TINYRADS_HEADER_BYTES,
                                  size - TINYRADS_HEADER_BYTES - 4};
    return true;
}

uint8_t *tinyrads_link_extend(tinyrads_link *link, uint32_t size) {
    link->out_size += size;
    return link->out + link->out_size - size;
}

void tinyrads_link_reply(tinyrads_link *link, tinyrads_status status) {
    link->out[3] = (uint8_t)status;
    link->out_size = seal(link->out, status ? TINYRADS_HEADER_BYTES : link->out_size);
    send(link->out, link->out_size);
}
