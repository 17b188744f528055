#include "tinyrads_exchange.h"

#include "tinyrads_bytes.h"

#if TINYRADS_PACKS

static float from_half(uint32_t half) {
    return (tinyrads_word){half << 16}.number;
}

static uint32_t bits_of(float number) {
    return (tinyrads_word){.number = number}.bits;
}

void tinyrads_exchange_reset(tinyrads_exchange *exchange, const tinyrads_net *net) {
    tinyrads_get_weights(net, 0, TINYRADS_WEIGHTS, exchange->shared);
    __builtin_memset(exchange->owed, 0, sizeof exchange->owed);
}

void tinyrads_exchange_pack(tinyrads_exchange *exchange, const tinyrads_net *net) {
    for (uint32_t first = 0; first < TINYRADS_WEIGHTS; first += TINYRADS_BLOCK_WEIGHTS) {
        tinyrads_block *block = &exchange->blocks[first / TINYRADS_BLOCK_WEIGHTS];
        uint32_t count = tinyrads_min(TINYRADS_BLOCK_WEIGHTS, TINYRADS_WEIGHTS - first);
        float change[TINYRADS_BLOCK_WEIGHTS];
        tinyrads_get_weights(net, first, count, change);

        /* Sizes are compared as bits, among which what is not finite comes out largest. */
        tinyrads_word largest = {0};
        for (uint32_t i = 0; i < count; i++) {
            change[i] -= exchange->shared[first + i];
            change[i] += from_half(exchange->owed[first + i]);
            uint32_t size = bits_of(change[i]) & 0x7FFFFFFF;
            largest.bits = size > largest.bits ? size : largest.bits;
        }
        block->step = (uint16_t)tinyrads_min((bits_of(largest.number / 7.0f) >> 16) + 1, 0x7FC0);
        float step = from_half(block->step), inverse = 1.0f / step;

        __builtin_memset(block->levels, 0, sizeof block->levels);
        for (uint32_t i = 0; i < count; i++) {
            float level = change[i] * inverse + 8.5f;
            int32_t nibble = level >= 0.0f && level < 16.0f ? (int32_t)level : 8;
            block->levels[i / 2] |= (uint8_t)(nibble << i % 2 * 4);
            float rest = change[i] - (float)(nibble - 8) * step;
            exchange->owed[first + i] = (uint16_t)(bits_of(rest) >> 16);
        }
    }
}

void tinyrads_exchange_unpack(tinyrads_exchange *exchange, tinyrads_net *net) {
    for (uint32_t n = 0; n < TINYRADS_WEIGHTS; n++) {
        const tinyrads_block *block = &exchange->blocks[n / TINYRADS_BLOCK_WEIGHTS];
        int32_t nibble = block->levels[n % TINYRADS_BLOCK_WEIGHTS / 2] >> n % 2 * 4 & 15;
        exchange->shared[n] += (float)(nibble - 8) * from_half(block->step);
    }
    tinyrads_set_weights(net, 0, TINYRADS_WEIGHTS, exchange->shared);
}

#endif
