/* Training copies of a frame. The reference is vision/disturb.py. */
#include "tinyrads_grid.h"

enum { SHIFT = 4, SHEAR = 6, BEND = 64, LOWEST_GAIN = 192, HIGHEST_GAIN = 294, NOISE = 16 };

typedef struct dice {
    uint32_t seed, thrown;
} dice;

static uint32_t roll(dice *d) {
    uint32_t x = d->thrown++ * 0x9E3779B9u + d->seed;
    x = (x ^ x >> 16) * 0x7FEB352Du;
    x = (x ^ x >> 15) * 0x846CA68Bu;
    return x ^ x >> 16;
}

static int32_t between(dice *d, int32_t least, int32_t most) {
    return least + (int32_t)(roll(d) % (uint32_t)(most - least + 1));
}

/* Moves a row or a column along itself, by 256ths of a pixel, repeating its ends. */
static void slide(uint8_t *line, int32_t length, int32_t stride, int32_t offset) {
    uint8_t old[WIDTH + 1];
    int32_t part = offset & 255;
    for (int32_t n = 0; n <= length; n++) {
        old[n] = line[clamp(n + (offset >> 8), 0, length - 1) * stride];
    }
    for (int32_t n = 0; n < length; n++) {
        line[n * stride] = (uint8_t)((old[n] * (256 - part) + old[n + 1] * part + 128) >> 8);
    }
}

void tinyrads_disturb(uint8_t *frame, uint32_t seed) {
    dice d = {seed, 0};
    int32_t across = between(&d, -256 * SHIFT, 256 * SHIFT);
    int32_t down = between(&d, -256 * SHIFT, 256 * SHIFT);
    int32_t shear = between(&d, -SHEAR, SHEAR);
    int32_t bend = between(&d, -BEND, BEND);
    int32_t gain = between(&d, LOWEST_GAIN, HIGHEST_GAIN);
    int32_t noise = between(&d, 0, NOISE);

    for (int32_t y = 0; y < HEIGHT; y++) {
        slide(frame + y * WIDTH, WIDTH, 1, across + shear * (y - HEIGHT / 2));
    }
    for (int32_t x = 0; x < WIDTH; x++) {
        slide(frame + x, HEIGHT, WIDTH, down - shear * (x - WIDTH / 2));
    }
    uint32_t bits = 0;
    for (int32_t n = 0; n < WIDTH * HEIGHT; n++, bits >>= 8) {
        if (n % 4 == 0) bits = roll(&d);
        int32_t grey = frame[n], lit = (grey + (bend * grey * (255 - grey) >> 16)) * gain >> 8;
        frame[n] = (uint8_t)to_grey(lit + (((int8_t)bits * noise + 128) >> 8));
    }
}
