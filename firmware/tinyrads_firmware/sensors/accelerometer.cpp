// The onboard accelerometer. A sample is the mean of each axis over 32 readings, about 0.3 s,
// and then the standard deviation of each, all in g.
#include <Arduino.h>
#include <Arduino_LSM9DS1.h>

#include "../core/tinyrads_port.h"

static_assert(TINYRADS_READING == 6, "This sensor gives six values.");

bool tinyrads_sense(tinyrads_value *sample) {
    const int kReadings = 32;
    const uint32_t kPatienceMs = 1000;
    static bool running;
    if (!running && !(running = IMU.begin())) {
        return false;
    }
    float mean[3] = {}, squares[3] = {};
    uint32_t start = millis();
    for (int n = 0; n < kReadings;) {
        if (millis() - start >= kPatienceMs) {
            return running = false;
        }
        float g[3];
        if (IMU.accelerationAvailable() && IMU.readAcceleration(g[0], g[1], g[2])) {
            n++;
            for (int axis = 0; axis < 3; axis++) {
                float change = g[axis] - mean[axis];
                mean[axis] += change / n;
                squares[axis] += change * (g[axis] - mean[axis]);
            }
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        sample[axis] = mean[axis];
        sample[3 + axis] = sqrtf(squares[axis] / kReadings);
    }
    return true;
}
