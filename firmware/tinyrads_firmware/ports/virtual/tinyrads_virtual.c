/* The port for an emulated Cortex-M4F. Its peripherals are tinyrads.boards.chip, which it
 * reaches through supervisor calls. A call is slow, so output waits for the next read, and
 * that also brings the time and the inputs. */
#include "../core/tinyrads_board.h"
#include "../core/tinyrads_port.h"

enum call { EXCHANGE, SHOW, ERASE, PROGRAM, SENSE };

#define STORE (0x100000u - 2 * TINYRADS_SLOT_BYTES)

static struct {
    uint32_t call, arguments[3];
    uint8_t output[2048];
} mailbox;

static struct {
    uint32_t result, millis, host, button;
    uint8_t input[TINYRADS_REQUEST_BYTES];
} answer;

static uint32_t pending;

static uint32_t call(enum call call, uint32_t a, uint32_t b, uint32_t c) {
    mailbox.call = call;
    mailbox.arguments[0] = a;
    mailbox.arguments[1] = b;
    mailbox.arguments[2] = c;
    register void *r0 __asm__("r0") = &mailbox;
    register void *r1 __asm__("r1") = &answer;
    __asm__ volatile("svc 0" : : "r"(r0), "r"(r1) : "memory");
    return answer.result;
}

static uint32_t exchange(uint32_t wanted) {
    uint32_t size = call(EXCHANGE, (uint32_t)mailbox.output, pending, wanted);
    pending = 0;
    return size;
}

uint32_t tinyrads_port_read(uint8_t *data, uint32_t size) {
    size = exchange(size < sizeof answer.input ? size : sizeof answer.input);
    __builtin_memcpy(data, answer.input, size);
    return size;
}

void tinyrads_port_write(const uint8_t *data, uint32_t size) {
    if (pending + size > sizeof mailbox.output) {
        exchange(0);
    }
    __builtin_memcpy(mailbox.output + pending, data, size);
    pending += size;
}

bool tinyrads_port_host(void) {
    return answer.host;
}

bool tinyrads_port_button(void) {
    return answer.button;
}

void tinyrads_port_show(uint32_t lights) {
    call(SHOW, lights, 0, 0);
}

uint32_t tinyrads_port_millis(void) {
    return answer.millis;
}

uint32_t tinyrads_port_cycles(void) {
    return 0;
}

const uint8_t *tinyrads_port_store(void) {
    return (const uint8_t *)STORE;
}

bool tinyrads_port_erase(uint32_t offset) {
    return call(ERASE, STORE + offset, 0, 0);
}

bool tinyrads_port_program(uint32_t offset, const uint32_t *words, uint32_t size) {
    return call(PROGRAM, STORE + offset, (uint32_t)words, size);
}

bool tinyrads_sense(tinyrads_value *reading) {
    return call(SENSE, (uint32_t)reading, TINYRADS_READING * sizeof *reading, 0);
}

int main(void) {
    static tinyrads_board board;
    tinyrads_board_boot(&board);
    for (;;) {
        tinyrads_board_poll(&board);
    }
}
