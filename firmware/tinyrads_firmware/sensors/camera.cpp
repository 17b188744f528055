// The OV7675 on the TinyML shield. Its library is GPL-2.0-only, and so is a binary that links it.
#include <Arduino.h>
#include <Arduino_OV767X.h>
#include <mbed.h>

#include "../core/tinyrads_port.h"

namespace {

const uint32_t kRetryMs = 5000;  // begin() takes a second, in which the board answers nobody
const uint32_t kSignalMs = 500;  // two and a half frames

bool running, tried;
uint32_t tried_at;

bool reaches(int pin, PinStatus level) {
    for (uint32_t start = millis(); millis() - start < kSignalMs;) {
        if (digitalRead(pin) == level) {
            return true;
        }
    }
    return false;
}

bool toggles(int pin) {
    return reaches(pin, LOW) && reaches(pin, HIGH);
}

// A camera that comes loose in mid-frame would hang readFrame(), with the lights still on
// "normal". So a timer, wired to start the watchdog without the processor's help, restarts the
// board. The watchdog cannot simply run: once started it outlasts the jump to the bootloader,
// and cuts uploads short.
void read_or_restart(uint8_t *frame) {
    const int kChannel = 19;  // the last of the PPI's
    NRF_WDT->CRV = 32;        // ticks at 32,768 Hz
    NRF_TIMER4->BITMODE = TIMER_BITMODE_BITMODE_32Bit;
    NRF_TIMER4->PRESCALER = 4;  // to microseconds
    NRF_TIMER4->CC[0] = 2000000;
    NRF_PPI->CH[kChannel].EEP = reinterpret_cast<uintptr_t>(&NRF_TIMER4->EVENTS_COMPARE[0]);
    NRF_PPI->CH[kChannel].TEP = reinterpret_cast<uintptr_t>(&NRF_WDT->TASKS_START);
    NRF_PPI->CHENSET = 1u << kChannel;
    NRF_TIMER4->TASKS_CLEAR = 1;
    NRF_TIMER4->TASKS_START = 1;
    Camera.readFrame(frame);
    NRF_TIMER4->TASKS_STOP = 1;
}

}  // namespace

bool tinyrads_sense(tinyrads_value *frame) {
    if (!running && (!tried || millis() - tried_at >= kRetryMs)) {
        running = Camera.begin(QVGA, GRAYSCALE, 5, OV7675);
        tried = true;
        tried_at = millis();
    }
    if (!running) {
        return false;
    }
    // readFrame() waits on these three with interrupts off and no timeout. VSYNC comes last:
    // the frame starts as it falls.
    if (!toggles(OV7670_PLK) || !toggles(OV7670_HREF) || !toggles(OV7670_VSYNC)) {
        Camera.end();
        running = false;
        return false;
    }
    read_or_restart(frame);
    return true;
}
