/* What the files of the camera front end share. Not for its users. */
#ifndef TINYRADS_GRID_H
#define TINYRADS_GRID_H

#include "tinyrads_vision.h"

enum {
    WIDTH = TINYRADS_FRAME_WIDTH,
    HEIGHT = TINYRADS_FRAME_HEIGHT,
    COLUMNS = TINYRADS_COLUMNS,
    ROWS = TINYRADS_ROWS,
    CELLS = TINYRADS_CELLS,
    CELL = 4, /* pixels */
    POSE_BITS = 12,
    PIXEL = 1 << POSE_BITS,
    SAY = 16, /* the weight of a landmark that fits exactly */
    UNIT_GAIN = 256,
    BRIDGE = 1,       /* the change given to a cell only to join it to the one above */
    MOST_CHANGE = 127 /* percent; leaves the top bit of a byte free */
};

typedef struct tinyrads_fit {
    tinyrads_pose pose;
    int32_t say; /* summed over the landmarks in the frame */
    int32_t landmarks;
    bool steady; /* the light was taken to be that of the reference */
} tinyrads_fit;

/* Sums of products of the steps to the right of and below some cells. */
typedef struct tinyrads_texture {
    int32_t expected, seen; /* each by itself */
    int32_t kept;           /* one by the other */
} tinyrads_texture;

extern const tinyrads_pose tinyrads_still;

/* Shrinks a frame to work.aligning.cells. Returns whether they have any contrast, and leaves in
 * `dull` what to blame for too little. */
bool tinyrads_glance(tinyrads_eye *eye, const uint8_t *frame, tinyrads_fault *dull);

/* Call after tinyrads_glance. */
tinyrads_fit tinyrads_align(tinyrads_eye *eye, const uint8_t *frame);

/* Aligns a frame and matches its light: all of work.comparing but the change. */
tinyrads_fault tinyrads_look(tinyrads_eye *eye, const tinyrads_view *view, const uint8_t *frame,
                             tinyrads_pose *pose);

void tinyrads_changes(tinyrads_comparing *look, const tinyrads_view *view);

/* Fills the tiles and boxes of a sight that is all zeros but for its pose. */
void tinyrads_survey(tinyrads_comparing *look, const tinyrads_view *view, tinyrads_sight *sight);

static inline int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t magnitude(int32_t a) { return a < 0 ? -a : a; }

static inline int32_t clamp(int32_t a, int32_t least, int32_t most) {
    return lesser(greater(a, least), most);
}

/* Rounds down, as Python does. The divisor is positive. */
static inline int32_t floor_div(int32_t a, int32_t b) { return (a < 0 ? a - b + 1 : a) / b; }

/* Four bytes from any address, which a Cortex-M4 loads at once. */
static inline uint32_t word_at(const void *bytes) {
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

#if defined(__ARM_FEATURE_DSP) && !TINYRADS_PORTABLE

static inline int32_t add_distances(int32_t sum, uint32_t a, uint32_t b) {
    __asm__("usada8 %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    return sum;
}

static inline int32_t add_products(int32_t sum, uint32_t a, uint32_t b) {
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

static inline uint32_t multiply_halves(uint32_t a, uint32_t b) {
    uint32_t low, high;
    __asm__("smulbb %0, %2, %3\n\tsmultt %1, %2, %3\n\tpkhbt %0, %0, %1, lsl #16"
            : "=&r"(low), "=r"(high)
            : "r"(a), "r"(b));
    return low;
}

static inline int32_t to_grey(int32_t a) {
    __asm__("usat %0, #8, %0" : "+r"(a));
    return a;
}

static inline uint32_t lesser_bytes(uint32_t a, uint32_t b) {
    uint32_t least;
    __asm__("usub8 %0, %1, %2\n\tsel %0, %2, %1" : "=&r"(least) : "r"(a), "r"(b) : "cc");
    return least;
}

/* It loads one cell too many on the right, so something must follow the plane. */
static inline int32_t least_around(const uint8_t *cell, uint32_t flip) {
    uint32_t above = word_at(cell - COLUMNS - 1), level = word_at(cell - 1);
    uint32_t below = word_at(cell + COLUMNS - 1);
    uint32_t least = lesser_bytes(lesser_bytes(above ^ flip, level ^ flip), below ^ flip);
    return (int32_t)(lesser_bytes(lesser_bytes(least, least >> 8), least >> 16) & 255);
}

#else

/* Adds the distances between the bytes of two words. */
static inline int32_t add_distances(int32_t sum, uint32_t a, uint32_t b) {
    for (int bit = 0; bit < 32; bit += 8) {
        sum += magnitude((int32_t)(a >> bit & 255) - (int32_t)(b >> bit & 255));
    }
    return sum;
}

/* Adds the products of the signed halves of two words. */
static inline int32_t add_products(int32_t sum, uint32_t a, uint32_t b) {
    return sum + (int16_t)a * (int16_t)b + (int16_t)(a >> 16) * (int16_t)(b >> 16);
}

/* Each half of a word by the same half of another. */
static inline uint32_t multiply_halves(uint32_t a, uint32_t b) {
    return (a * b & 0xFFFFu) | (a >> 16) * (b >> 16) << 16;
}

static inline int32_t to_grey(int32_t a) { return clamp(a, 0, 255); }

/* The least of a cell and its eight neighbours, with the bits in `flip` inverted. */
static inline int32_t least_around(const uint8_t *cell, uint32_t flip) {
    int32_t least = 255;
    for (int32_t row = -COLUMNS; row <= COLUMNS; row += COLUMNS) {
        for (int32_t x = -1; x <= 1; x++) least = lesser(least, (uint8_t)(cell[row + x] ^ flip));
    }
    return least;
}

#endif

/* The mean of the 4 x 4 square that starts at `corner`, in an image `width` wide. */
static inline int32_t patch(const uint8_t *corner, int32_t width) {
    uint32_t a = word_at(corner), b = word_at(corner + width);
    uint32_t c = word_at(corner + 2 * width), d = word_at(corner + 3 * width);
    int32_t upper = add_distances(add_distances(0, a, 0), b, 0);
    return add_distances(add_distances(upper, c, 0), d, 0) >> 4;
}

/* The nearest x, from a pose's first three terms, or y, from its last three. */
static inline int32_t project(const int32_t *terms, int32_t u, int32_t v, int32_t bits) {
    return (terms[0] + (1 << (bits - 1)) + terms[1] * u + terms[2] * v) >> bits;
}

/* The summed distance of some bytes from a level. From 0, that is their sum. */
static inline int32_t distance(const uint8_t *greys, int32_t count, int32_t level) {
    int32_t sum = 0, n = 0;
    for (; n + 4 <= count; n += 4) {
        sum = add_distances(sum, word_at(greys + n), (uint32_t)level * 0x01010101u);
    }
    for (; n < count; n++) sum += magnitude(greys[n] - level);
    return sum;
}

static inline int32_t darkest(const uint8_t *cell) { return least_around(cell, 0); }
static inline int32_t lightest(const uint8_t *cell) { return 255 - least_around(cell, ~0u); }

static inline void add_texture(tinyrads_texture *sum, const tinyrads_comparing *look,
                               int32_t cell) {
    const uint8_t *seen = look->seen + cell, *expected = look->expected + cell;
    int32_t across = expected[1] - *expected, down = expected[COLUMNS] - *expected;
    int32_t seen_across = seen[1] - *seen, seen_down = seen[COLUMNS] - *seen;
    sum->expected += across * across + down * down;
    sum->seen += seen_across * seen_across + seen_down * seen_down;
    sum->kept += seen_across * across + seen_down * down;
}

#endif
