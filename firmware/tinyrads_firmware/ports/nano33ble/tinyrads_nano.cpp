// The port for the Arduino Nano 33 BLE, on the Arduino mbed core.
#include <Arduino.h>
#include <mbed.h>

#include "../core/tinyrads_board.h"
#include "../core/tinyrads_port.h"

namespace {

// The TinyML shield brings D11 and D12 out to Grove sockets, and has its button on D13.
const int kClearPin = 11, kAlarmPin = 12;
const uint32_t kButtonGpio = 13;  // D13 is P0.13

const uint32_t kStore = 0x100000 - 2 * TINYRADS_SLOT_BYTES;

const struct {
    int pin;
    uint32_t light;
    bool active_low;
} kOutputs[] = {
    {LEDR, TINYRADS_LIGHT_RED, true},
    {LEDG, TINYRADS_LIGHT_GREEN, true},
    {LEDB, TINYRADS_LIGHT_BLUE, true},
    {kAlarmPin, TINYRADS_LIGHT_ALARM_PIN, false},
    {kClearPin, TINYRADS_LIGHT_CLEAR_PIN, false},
};

tinyrads_board board;
mbed::FlashIAP flash;

// The driver would erase the bootloader or this very program, if asked.
bool in_store(uint32_t offset, uint32_t size) {
    return kStore >= FLASHIAP_APP_ROM_END_ADDR && offset < 2 * TINYRADS_SLOT_BYTES &&
           size <= 2 * TINYRADS_SLOT_BYTES - offset;
}

}  // namespace

uint32_t tinyrads_port_read(uint8_t *data, uint32_t size) {
    uint32_t count = 0;
    for (int byte; count < size && (byte = Serial.read()) >= 0;) {
        data[count++] = byte;
    }
    return count;
}

void tinyrads_port_write(const uint8_t *data, uint32_t size) {
    Serial.write(data, size);
}

// Not `if (Serial)`, which sleeps for a millisecond.
bool tinyrads_port_host(void) {
    return Serial.dtr();
}

bool tinyrads_port_button(void) {
    return !nrf_gpio_pin_read(kButtonGpio);
}

void tinyrads_port_show(uint32_t lights) {
    for (const auto &output : kOutputs) {
        digitalWrite(output.pin, bool(lights & output.light) != output.active_low ? HIGH : LOW);
    }
}

uint32_t tinyrads_port_millis(void) {
    return millis();
}

uint32_t tinyrads_port_cycles(void) {
    return DWT->CYCCNT;
}

const uint8_t *tinyrads_port_store(void) {
    return reinterpret_cast<const uint8_t *>(kStore);
}

bool tinyrads_port_erase(uint32_t offset) {
    return in_store(offset, TINYRADS_PAGE_BYTES) &&
           flash.erase(kStore + offset, TINYRADS_PAGE_BYTES) == 0;
}

bool tinyrads_port_program(uint32_t offset, const uint32_t *words, uint32_t size) {
    return in_store(offset, size) && flash.program(words, kStore + offset, size) == 0;
}

// Any other source file in the project may supply a sensor in place of this.
__attribute__((weak)) bool tinyrads_sense(tinyrads_value *) {
    return false;
}

// This never waits for a host: the board must work alone.
void setup() {
    NRF_NVMC->ICACHECNF = NVMC_ICACHECNF_CACHEEN_Msk;
    CoreDebug->DEMCR |= CoreDebug_DEMCR_TRCENA_Msk;
    DWT->CTRL |= DWT_CTRL_CYCCNTENA_Msk;
    for (const auto &output : kOutputs) {
        pinMode(output.pin, OUTPUT);
    }
    // The orange LED shares this pin, and may outweigh a pull-up. So, as the kit's own code
    // does, drive it high at standard strength, and read whether the button shorts it.
    nrf_gpio_cfg(kButtonGpio, NRF_GPIO_PIN_DIR_OUTPUT, NRF_GPIO_PIN_INPUT_CONNECT,
                 NRF_GPIO_PIN_PULLUP, NRF_GPIO_PIN_S0S1, NRF_GPIO_PIN_NOSENSE);
    nrf_gpio_pin_set(kButtonGpio);
    Serial.begin(115200);
    flash.init();
    tinyrads_board_boot(&board);
}

void loop() {
    tinyrads_board_poll(&board);
}
