/* Words, floats and checksums, as they lie on the wire and in flash. */
#ifndef TINYRADS_BYTES_H
#define TINYRADS_BYTES_H

#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Regions travel as they lie in memory, which must be little-endian."
#endif

static inline uint32_t tinyrads_min(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

/* At any alignment. */
static inline uint32_t tinyrads_get32(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline void tinyrads_put32(uint8_t *at, uint32_t word) {
    for (int n = 0; n < 4; n++) {
        at[n] = (uint8_t)(word >> 8 * n);
    }
}

typedef union tinyrads_word {
    uint32_t bits;
    float number;
} tinyrads_word;

/* CRC-32 as zlib has it. Start from 0, and pass the result in to go on. */
static inline uint32_t tinyrads_crc(uint32_t crc, const void *data, uint32_t size) {
    static const uint32_t table[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    const uint8_t *bytes = (const uint8_t *)data;
    crc = ~crc;
    while (size--) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

#endif
