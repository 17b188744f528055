#include "Arduino.h"
#include "mbed.h"

Registers registers[6];
World world;
UsbSerial Serial;

int UsbSerial::read() { return -1; }
size_t UsbSerial::readBytes(char *, size_t) { return 0; }

int main() {
    for (setup();;) {
        loop();
    }
}
