#include "Arduino.h"
#include "mbed.h"

static Registers registers;
Registers *const NRF_NVMC = &registers, *const CoreDebug = &registers, *const DWT = &registers;
World world;
UsbSerial Serial;

int UsbSerial::read() { return -1; }

int main() {
    for (setup();;) {
        loop();
    }
}
