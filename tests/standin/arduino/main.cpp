#include "Arduino.h"
#include "mbed.h"

Registers registers[6];
World world;
UsbSerial Serial;

int UsbSerial::read() { return -1; }

int main() {
    for (setup();;) {
        loop();
    }
}
