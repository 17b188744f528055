/* A port for a PC, to run the core under sanitizers: standard input and output are the wire. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/tinyrads_board.h"
#include "core/tinyrads_port.h"

static uint8_t store[2 * TINYRADS_SLOT_BYTES];
static uint32_t millis;

uint32_t tinyrads_port_read(uint8_t *data, uint32_t size) {
    millis++;
    return (uint32_t)fread(data, 1, 1 + (uint32_t)rand() % size, stdin);
}

void tinyrads_port_write(const uint8_t *data, uint32_t size) {
    assert(size >= 1 && size < 64);
    fwrite(data, 1, size, stdout);
}

bool tinyrads_port_host(void) { return true; }
bool tinyrads_port_button(void) { return false; }
void tinyrads_port_show(uint32_t lights) { assert(lights && lights < 32); }
uint32_t tinyrads_port_millis(void) { return millis; }
uint32_t tinyrads_port_cycles(void) { return 0; }
const uint8_t *tinyrads_port_store(void) { return store; }

bool tinyrads_port_erase(uint32_t offset) {
    return memset(store + offset, 0xFF, TINYRADS_PAGE_BYTES);
}

bool tinyrads_port_program(uint32_t offset, const uint32_t *words, uint32_t size) {
    return memcpy(store + offset, words, size);
}

bool tinyrads_sense(tinyrads_value *reading) {
    for (uint32_t n = 0; n < TINYRADS_READING; n++) {
        reading[n] = (tinyrads_value)(n / 16 % 7 * 30 + (uint32_t)rand() % 8);
    }
    return rand() % 8;
}

int main(void) {
    tinyrads_board *board = calloc(1, sizeof *board);
    tinyrads_board_boot(board);
    while (!feof(stdin)) {
        tinyrads_board_poll(board);
    }
    free(board);
}
