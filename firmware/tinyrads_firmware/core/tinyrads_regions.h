/* The board's memory as the wire and the store see it: runs of bytes, each with a number. */
#ifndef TINYRADS_REGIONS_H
#define TINYRADS_REGIONS_H

#include "tinyrads_board.h"

#define TINYRADS_MODEL_REGIONS (TINYRADS_REGION_VIEW + 1) /* weights, settings and view */

/* 0 for a region that this board lacks. */
uint32_t tinyrads_region_size(tinyrads_board *board, uint32_t region);

/* Whether a span lies within a region. The functions below take only such spans. */
bool tinyrads_region_holds(tinyrads_board *board, uint32_t region, uint32_t offset, uint32_t size);

void tinyrads_region_read(tinyrads_board *board, uint32_t region, uint32_t offset, void *data,
                          uint32_t size);
void tinyrads_region_write(tinyrads_board *board, uint32_t region, uint32_t offset,
                           const void *data, uint32_t size);

/* Go on with a CRC over the first `size` bytes of a region. */
uint32_t tinyrads_region_crc(tinyrads_board *board, uint32_t region, uint32_t size, uint32_t crc);

/* The CRC of the whole model. */
uint32_t tinyrads_regions_checksum(tinyrads_board *board);

/* Derive the int8 network and the eye from the model's regions, and start the stream afresh. */
void tinyrads_regions_apply(tinyrads_board *board);

#endif
