/* Changes of weights in four bits each. Its twin is tinyrads.federation.packing. */
#ifndef TINYRADS_EXCHANGE_H
#define TINYRADS_EXCHANGE_H

#include "tinyrads_config.h"

#if TINYRADS_PACKS

#define TINYRADS_BLOCKS ((TINYRADS_WEIGHTS + TINYRADS_BLOCK_WEIGHTS - 1) / TINYRADS_BLOCK_WEIGHTS)

typedef struct tinyrads_block {
    uint16_t step;                              /* the top half of a float */
    uint8_t levels[TINYRADS_BLOCK_WEIGHTS / 2]; /* 8 + change / step, the low nibble first */
} tinyrads_block;

typedef struct tinyrads_exchange {
    float shared[TINYRADS_WEIGHTS];  /* the weights that the host holds too, bit for bit */
    uint16_t owed[TINYRADS_WEIGHTS]; /* what rounding has left unsent: top halves of floats */
    tinyrads_block blocks[TINYRADS_BLOCKS];
} tinyrads_exchange;

/* The network's weights are the host's, and nothing is owed. */
void tinyrads_exchange_reset(tinyrads_exchange *exchange, const tinyrads_net *net);

/* Fill the blocks with what training has changed, and what was owed. */
void tinyrads_exchange_pack(tinyrads_exchange *exchange, const tinyrads_net *net);

/* Add the blocks to the shared weights, and give those to the network. */
void tinyrads_exchange_unpack(tinyrads_exchange *exchange, tinyrads_net *net);

#endif

#endif
