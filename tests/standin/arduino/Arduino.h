// As much of the Arduino core as the Nano port uses. A test sets the scene through `world`.
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>

enum PinStatus { LOW, HIGH };
enum PinMode { INPUT, OUTPUT };
enum { LED_BUILTIN = 13, A0, A1, LEDR = 22, LEDG, LEDB };

struct World {
    uint32_t millis;
    uint32_t stuck_pin;  // the others toggle
    bool connected;      // the camera or the accelerometer
    int begun, ended, frames, readings;
};
extern World world;

inline unsigned long millis() { return world.millis++; }
inline void pinMode(int, PinMode) {}
inline void digitalWrite(int, PinStatus) {}
inline PinStatus digitalRead(uint32_t pin) {
    return pin != world.stuck_pin && world.millis / 3 % 2 ? HIGH : LOW;
}

struct UsbSerial {
    void begin(unsigned long) {}
    int read();
    size_t write(const uint8_t *, size_t size) { return size; }
    size_t readBytes(char *, size_t size);
    template <typename... Values> void print(Values...) {}
    template <typename... Values> void println(Values...) {}
    bool dtr() { return false; }
};
extern UsbSerial Serial;

void setup();
void loop();
