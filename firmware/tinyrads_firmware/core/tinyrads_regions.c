#include "tinyrads_regions.h"

#include "tinyrads_bytes.h"

typedef struct span {
    void *start; /* none for the weights, which the network lays out as it likes */
    uint32_t size;
} span;

#define SPAN(member) ((span){&(member), sizeof(member)})

static span find(tinyrads_board *board, uint32_t region) {
    switch (region) {
    case TINYRADS_REGION_WEIGHTS: return (span){0, TINYRADS_TRAINABLE * 4 * TINYRADS_WEIGHTS};
    case TINYRADS_REGION_SETTINGS: return SPAN(board->detector.settings);
#if TINYRADS_FRAMES
    case TINYRADS_REGION_VIEW: return SPAN(board->detector.view);
#endif
    case TINYRADS_REGION_SAMPLES: return SPAN(board->samples);
    case TINYRADS_REGION_READING: return SPAN(board->work.reading);
    case TINYRADS_REGION_OUTPUT: return SPAN(board->detector.y);
#if TINYRADS_PACKS
    case TINYRADS_REGION_BLOCKS: return SPAN(board->work.exchange.blocks);
#endif
    default: return (span){0, 0};
    }
}

uint32_t tinyrads_region_size(tinyrads_board *board, uint32_t region) {
    return find(board, region).size;
}

bool tinyrads_region_holds(tinyrads_board *board, uint32_t region, uint32_t offset, uint32_t size) {
    uint32_t room = tinyrads_region_size(board, region);
    bool whole = region != TINYRADS_REGION_WEIGHTS || (offset | size) % 4 == 0;
    return whole && offset <= room && size <= room - offset;
}

/* Weights pass through an aligned buffer: the FPU faults on any other address. */
#define RUN 64

void tinyrads_region_read(tinyrads_board *board, uint32_t region, uint32_t offset, void *data,
                          uint32_t size) {
    const uint8_t *start = find(board, region).start;
    if (start) {
        __builtin_memcpy(data, start + offset, size);
        return;
    }
#if TINYRADS_TRAINABLE
    for (uint32_t done = 0; done < size; done += 4 * RUN) {
        float run[RUN];
        uint32_t count = tinyrads_min(RUN, (size - done) / 4);
        tinyrads_get_weights(&board->detector.net, (offset + done) / 4, count, run);
        __builtin_memcpy((uint8_t *)data + done, run, 4 * count);
    }
#endif
}

void tinyrads_region_write(tinyrads_board *board, uint32_t region, uint32_t offset,
                           const void *data, uint32_t size) {
    uint8_t *start = find(board, region).start;
    if (start) {
        __builtin_memcpy(start + offset, data, size);
        return;
    }
#if TINYRADS_TRAINABLE
    for (uint32_t done = 0; done < size; done += 4 * RUN) {
        float run[RUN];
        uint32_t count = tinyrads_min(RUN, (size - done) / 4);
        __builtin_memcpy(run, (const uint8_t *)data + done, 4 * count);
        tinyrads_set_weights(&board->detector.net, (offset + done) / 4, count, run);
    }
#endif
}

uint32_t tinyrads_region_crc(tinyrads_board *board, uint32_t region, uint32_t size, uint32_t crc) {
    uint32_t words[RUN];
    for (uint32_t done = 0; done < size; done += sizeof words) {
        uint32_t part = tinyrads_min(sizeof words, size - done);
        tinyrads_region_read(board, region, done, words, part);
        crc = tinyrads_crc(crc, words, part);
    }
    return crc;
}

uint32_t tinyrads_regions_checksum(tinyrads_board *board) {
    uint32_t crc = 0;
    for (uint32_t region = 0; region < TINYRADS_MODEL_REGIONS; region++) {
        crc = tinyrads_region_crc(board, region, tinyrads_region_size(board, region), crc);
    }
    return crc;
}

void tinyrads_regions_apply(tinyrads_board *board) {
    tinyrads_detector *detector = &board->detector;
#if TINYRADS_TRAINABLE
    tinyrads_quantize(&detector->net, detector->settings.ranges);
#endif
#if TINYRADS_FRAMES
    tinyrads_focus(&detector->eye, &detector->view);
#endif
    detector->stream = (tinyrads_stream){0};
    board->unapplied = false;
}
