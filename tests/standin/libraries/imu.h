#pragma once
#include <Arduino.h>

// It lies flat, and shakes along x by 0.5 g.
static struct {
    int begin() { return world.connected; }
    int accelerationAvailable() { return world.connected; }
    int readAcceleration(float &x, float &y, float &z) {
        x = world.readings++ % 2 ? 0.5f : -0.5f;
        y = 0;
        z = 1;
        return 1;
    }
} IMU;
