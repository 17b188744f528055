/* All that the firmware core asks of the hardware. */
#ifndef TINYRADS_PORT_H
#define TINYRADS_PORT_H

#include "tinyrads_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Take up to `size` bytes that have arrived; returns how many. It may wait some milliseconds. */
uint32_t tinyrads_port_read(uint8_t *data, uint32_t size);

/* Send 1 to 63 bytes. */
void tinyrads_port_write(const uint8_t *data, uint32_t size);

/* Whether a host has the serial port open. */
bool tinyrads_port_host(void);

bool tinyrads_port_button(void);

/* Set the LEDs and the output pins: a mask of tinyrads_light. */
void tinyrads_port_show(uint32_t lights);

uint32_t tinyrads_port_millis(void);

/* The cycle counter, or always 0 where there is none. */
uint32_t tinyrads_port_cycles(void);

/* The store: 2 * TINYRADS_SLOT_BYTES of flash that end at its top, addressed by offset. Erasing
 * sets a page to 0xFF. Programming takes whole words, and only clears bits. */
const uint8_t *tinyrads_port_store(void);
bool tinyrads_port_erase(uint32_t offset);
bool tinyrads_port_program(uint32_t offset, const uint32_t *words, uint32_t size);

/* The sensor: fill in TINYRADS_READING values, or return false if there are none to be had.
 * Come back within two seconds either way, as the board answers nobody meanwhile. */
bool tinyrads_sense(tinyrads_value *reading);

#if TINYRADS_FORECASTS
/* Whether the next step has come: the next day, say, or the next cycle of the machine. A history
 * counts in readings, so one is taken only then. Unless the sensor defines this, it always has. */
bool tinyrads_is_due(void);
#endif

#ifdef __cplusplus
}
#endif

#endif
