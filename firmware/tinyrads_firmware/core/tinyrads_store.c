#include "tinyrads_store.h"

#include "tinyrads_bytes.h"
#include "tinyrads_port.h"
#include "tinyrads_regions.h"

enum header {
    MAGIC,       /* "TRAD" */
    FORMAT,      /* 1 */
    FINGERPRINT, /* of the network */
    ORIGIN,      /* of the built-in model: flashing another one retires what was saved */
    SIZE,        /* of the regions that follow the header */
    COUNTER,     /* one more than that of the slot before */
    CHECKSUM,    /* over the regions, then the words above */
    WORDS
};

#define NO_SLOT 2

static const uint8_t *slot_start(uint32_t slot) {
    return tinyrads_port_store() + slot * TINYRADS_SLOT_BYTES;
}

static uint32_t slot_counter(uint32_t slot) {
    return tinyrads_get32(slot_start(slot) + 4 * COUNTER);
}

static uint32_t model_size(tinyrads_board *board) {
    uint32_t size = 0;
    for (uint32_t region = 0; region < TINYRADS_MODEL_REGIONS; region++) {
        size += tinyrads_region_size(board, region);
    }
    return size;
}

static void make_header(uint32_t *header, uint32_t size, uint32_t counter, uint32_t crc) {
    header[MAGIC] = 0x44415254;
    header[FORMAT] = 1;
    header[FINGERPRINT] = TINYRADS_FINGERPRINT;
    header[ORIGIN] = TINYRADS_ORIGIN;
    header[SIZE] = size;
    header[COUNTER] = counter;
    header[CHECKSUM] = tinyrads_crc(crc, header, 4 * CHECKSUM);
}

static bool is_whole(uint32_t slot, uint32_t size) {
    uint32_t header[WORDS];
    const uint8_t *start = slot_start(slot);
    make_header(header, size, slot_counter(slot), tinyrads_crc(0, start + sizeof header, size));
    return __builtin_memcmp(start, header, sizeof header) == 0;
}

static uint32_t newest_slot(uint32_t size) {
    uint32_t later = slot_counter(1) - slot_counter(0) < 0x80000000u;
    return is_whole(later, size) ? later : is_whole(!later, size) ? !later : NO_SLOT;
}

bool tinyrads_store_load(tinyrads_board *board) {
    uint32_t slot = newest_slot(model_size(board));
    if (slot == NO_SLOT) {
        return false;
    }
    const uint8_t *at = slot_start(slot) + 4 * WORDS;
    for (uint32_t region = 0; region < TINYRADS_MODEL_REGIONS; region++) {
        uint32_t size = tinyrads_region_size(board, region);
        tinyrads_region_write(board, region, 0, at, size);
        at += size;
    }
    return true;
}

static bool program_regions(tinyrads_board *board, uint32_t at) {
    uint32_t words[256];
    for (uint32_t region = 0; region < TINYRADS_MODEL_REGIONS; region++) {
        uint32_t size = tinyrads_region_size(board, region);
        for (uint32_t done = 0; done < size; done += sizeof words) {
            uint32_t part = tinyrads_min(sizeof words, size - done);
            tinyrads_region_read(board, region, done, words, part);
            if (!tinyrads_port_program(at + done, words, part)) {
                return false;
            }
        }
        at += size;
    }
    return true;
}

bool tinyrads_store_save(tinyrads_board *board) {
    uint32_t size = model_size(board), old = newest_slot(size);
    uint32_t slot = old == 0, start = slot * TINYRADS_SLOT_BYTES;
    uint32_t header[WORDS];
    make_header(header, size, old == NO_SLOT ? 0 : slot_counter(old) + 1,
                tinyrads_regions_checksum(board));
    for (uint32_t page = 0; page < TINYRADS_SLOT_BYTES; page += TINYRADS_PAGE_BYTES) {
        if (!tinyrads_port_erase(start + page)) {
            return false;
        }
    }
    return program_regions(board, start + sizeof header) &&
           tinyrads_port_program(start, header, sizeof header) && is_whole(slot, size);
}
