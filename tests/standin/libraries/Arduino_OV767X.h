#pragma once
#include <Arduino.h>
#include <assert.h>
#include <mbed.h>

enum { QVGA = 2, GRAYSCALE = 4, OV7675 = 1, OV7670_VSYNC = 8, OV7670_HREF = A1, OV7670_PLK = A0 };

// Each assertion is a way in which the real library would crash or hang.
static struct {
    bool running;
    int begin(int, int, int, int) {
        world.begun++;
        world.millis += 1000;
        return running = world.connected;
    }
    void end() {
        assert(running);
        running = false;
        world.ended++;
    }
    void readFrame(void *) {
        assert(running && !world.stuck_pin);
        assert(NRF_TIMER4->TASKS_START && NRF_PPI->CHENSET);
        NRF_TIMER4->TASKS_START = NRF_TIMER4->TASKS_STOP = 0;
        world.frames++;
    }
} Camera;
