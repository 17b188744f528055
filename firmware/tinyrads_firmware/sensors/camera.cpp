// The OV7675 on the TinyML shield. Its library is GPL-2.0-only, and so is a binary that links it.
#include <Arduino.h>
#include <Arduino_OV767X.h>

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
    Camera.readFrame(frame);
    return true;
}
