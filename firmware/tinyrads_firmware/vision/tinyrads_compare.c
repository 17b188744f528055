/* Compares a frame with the reference, cell by cell. The reference is vision/compare.py. */
#include "tinyrads_grid.h"

enum {
    LEAST_GAIN = UNIT_GAIN / 5,
    LEAST_CONTRAST = 3 * 16,
    DUSK = 24,
    LEAST_CHANGE = 4,
    PANE_COLUMNS = 8,
    PANE_ROWS = 10,
    LEAST_DETAIL = 400,
    HIDDEN = 24,
    BANDS = 16, /* of the tone curve */
    BLOCK = 10,
    BLOCKS = CELLS / (BLOCK * BLOCK)
};

typedef struct tone {
    int32_t level, contrast; /* the mean, and 16 times the mean deviation from it */
} tone;

static tone measure(const uint8_t *greys, int32_t count) {
    int32_t level = distance(greys, count, 0) / count;
    return (tone){level, 16 * distance(greys, count, level) / count};
}

static int32_t drifted(const tinyrads_view *view, int32_t cell) {
    return to_grey(view->reference[cell] + (view->drift[cell] >> 2));
}

bool tinyrads_glance(tinyrads_eye *eye, const uint8_t *frame, tinyrads_fault *dull) {
    uint8_t *cells = eye->work.aligning.cells, *cell = cells;
    for (const uint8_t *row = frame; row < frame + WIDTH * HEIGHT; row += CELL * WIDTH) {
        for (const uint8_t *at = row; at < row + WIDTH; at += CELL) {
            *cell++ = (uint8_t)patch(at, WIDTH);
        }
    }
    tone whole = measure(cells, CELLS);
    *dull = whole.level < 48    ? TINYRADS_FAULT_DARK
            : whole.level > 208 ? TINYRADS_FAULT_DAZZLED
                                : TINYRADS_FAULT_COVERED;
    return whole.contrast >= LEAST_CONTRAST;
}

/* Lays the frame over the view; returns how many cells of the zone it leaves out. */
static int32_t overlay(uint8_t *seen, const uint8_t *tiles, const uint8_t *frame,
                       tinyrads_pose pose) {
    const uint8_t *first = seen;
    int32_t missing = 0;
    for (int32_t v = -ROWS / 2; v < ROWS / 2; v++) {
        int32_t x = pose.terms[0] + PIXEL / 2 - pose.terms[1] * (COLUMNS / 2) + pose.terms[2] * v;
        int32_t y = pose.terms[3] + PIXEL / 2 - pose.terms[4] * (COLUMNS / 2) + pose.terms[5] * v;
        for (const uint8_t *end = seen + COLUMNS; seen < end; seen++) {
            if ((uint32_t)x < (WIDTH - 3) * PIXEL && (uint32_t)y < (HEIGHT - 3) * PIXEL) {
                int32_t grey = patch(frame + (y >> POSE_BITS) * WIDTH + (x >> POSE_BITS), WIDTH);
                *seen = (uint8_t)(grey | 1);
            } else {
                *seen = 0;
                missing += tiles[seen - first] < TINYRADS_TILES;
            }
            x += pose.terms[1];
            y += pose.terms[4];
        }
    }
    return missing;
}

/* Lists 15 cells of each block, as far as the frame shows them; returns how many. */
static int32_t probe(tinyrads_comparing *look, const tinyrads_view *view) {
    int32_t count = 0;
    for (int32_t block = 0; block < BLOCKS; block++) {
        int32_t corner = BLOCK * (block / (COLUMNS / BLOCK) * COLUMNS + block % (COLUMNS / BLOCK));
        for (int32_t row = corner; row < corner + BLOCK * COLUMNS; row += 2 * COLUMNS) {
            for (int32_t cell = row + 1; cell < row + BLOCK; cell += 3) {
                if (!look->seen[cell]) continue;
                look->lists.probes.known[count] = (uint8_t)drifted(view, cell);
                look->lists.probes.found[count] = look->seen[cell];
                look->lists.probes.block[count] = (uint8_t)block;
                look->lists.probes.cell[count++] = (uint16_t)cell;
            }
        }
    }
    return count;
}

/* For each group of probes, the rounded mean of its clipped errors. A probe's group is its key
 * shifted right. A small group is drawn toward zero. */
static void pull(int32_t pulls[BLOCKS], const tinyrads_comparing *look, int32_t count,
                 const uint8_t *curve, const uint8_t *keys, int32_t shift, int32_t limit) {
    const uint8_t *known = look->lists.probes.known, *found = look->lists.probes.found;
    __builtin_memset(pulls, 0, BLOCKS * sizeof *pulls);
    for (int32_t n = 0; n < count; n++) { /* the sum in the high bits, the size in the low 12 */
        pulls[keys[n] >> shift] += clamp(found[n] - curve[known[n]], -limit, limit) * 4096 + 1;
    }
    for (int32_t group = 0; group < BLOCKS; group++) {
        int32_t size = (pulls[group] & 4095) + 2;
        pulls[group] = floor_div((pulls[group] >> 12) + size / 2, size);
    }
}

/* A straight tone curve is bent band by band, and glare is added block by block. Each
 * correction is a mean of clipped errors, so an object cannot bend the light to hide in it. */
static void relight(tinyrads_comparing *look, const tinyrads_view *view, int32_t count,
                    bool steady) {
    const uint8_t *known = look->lists.probes.known, *found = look->lists.probes.found;
    const uint8_t *blocks = look->lists.probes.block;
    uint8_t curve[256];
    int32_t pulls[BLOCKS], scatter = 0;

    tone was = {0, 0}, is = {0, 0};
    look->gain = UNIT_GAIN;
    if (!steady) {
        was = measure(known, count), is = measure(found, count);
        look->gain = lesser(is.contrast * UNIT_GAIN / (was.contrast + 1), 8 * UNIT_GAIN);
    }
    for (int32_t grey = 0; grey < 256; grey++) {
        curve[grey] = (uint8_t)to_grey(((grey - was.level) * look->gain >> 8) + is.level);
    }
    for (int32_t limit = 24; limit >= 8; limit /= 3) {
        pull(pulls, look, count, curve, known, 4, limit);
        for (int32_t grey = 0; grey < 256; grey++) {
            curve[grey] = (uint8_t)to_grey(curve[grey] + pulls[grey / BANDS]);
        }
    }
    pull(pulls, look, count, curve, blocks, 0, 10);
    for (int32_t n = 0; n < count; n++) {
        scatter += lesser(magnitude(found[n] - curve[known[n]] - pulls[blocks[n]]), 4);
    }
    look->noise = 3 + 2 * scatter / count;

    for (int32_t y = 0, cell = 0; y < ROWS; y++) {
        for (int32_t x = 0; x < COLUMNS / BLOCK; x++) {
            int32_t glare = pulls[y / BLOCK * (COLUMNS / BLOCK) + x];
            for (int32_t end = cell + BLOCK; cell < end; cell++) {
                look->expected[cell] = (uint8_t)to_grey(curve[drifted(view, cell)] + glare);
            }
        }
    }
}

static bool shows_the_scene(const tinyrads_comparing *look, int32_t probes) {
    tinyrads_texture texture = {0, 0, 0};
    for (int32_t n = 0; n < probes; n++) {
        int32_t cell = look->lists.probes.cell[n];
        if (look->seen[cell + 1] & look->seen[cell + COLUMNS]) add_texture(&texture, look, cell);
    }
    return 6 * texture.kept > texture.expected;
}

tinyrads_fault tinyrads_look(tinyrads_eye *eye, const tinyrads_view *view, const uint8_t *frame,
                             tinyrads_pose *pose) {
    tinyrads_comparing *look = &eye->work.comparing;
    tinyrads_fault dull;
    *pose = tinyrads_still;
    if (!tinyrads_glance(eye, frame, &dull)) return dull;

    tinyrads_fit fit = tinyrads_align(eye, frame);
    *pose = fit.pose;
    int32_t missing = overlay(look->seen, view->tiles, frame, fit.pose);
    int32_t probes = probe(look, view);
    if (!probes) return TINYRADS_FAULT_LOST;
    relight(look, view, probes, fit.steady);
    if (look->gain < LEAST_GAIN) return dull;
    if (!shows_the_scene(look, probes)) return TINYRADS_FAULT_LOST;
    if (3 * missing > eye->zone) return TINYRADS_FAULT_TURNED;

    /* A rolling shutter bends a moving picture, and the landmarks then fit less well. */
    int32_t misfit = 8 * (SAY * fit.landmarks - fit.say) / greater(fit.landmarks, 1);
    look->shake = clamp(misfit - 5, 7, 24);
    return TINYRADS_FAULT_NONE;
}

static int32_t change_of(const tinyrads_comparing *look, const tinyrads_view *view, int32_t cell,
                         int32_t difference) {
    const uint8_t *at = view->reference + cell;
    int32_t relief = difference < 0 ? *at - darkest(at) : lightest(at) - *at;
    int32_t waver = greater(relief * look->shake >> 4, view->slack[cell]);
    int32_t excess = magnitude(difference) - (waver * look->gain >> 8);
    if (excess <= look->noise) return 0;
    /* Haze takes away contrast but no light, so the ground counts at the lesser of two levels. */
    int32_t ground = lesser(look->expected[cell], drifted(view, cell) * look->gain >> 8);
    return lesser(100 * excess / (ground + greater(difference, 0) + DUSK), MOST_CHANGE);
}

/* The summed steps between the cells of a pane. */
static int32_t detail(const uint8_t *row) {
    int32_t sum = 0;
    for (int32_t y = 1; y < PANE_ROWS; y++, row += COLUMNS) {
        uint32_t left = word_at(row), right = word_at(row + 4);
        sum = add_distances(add_distances(sum, left, word_at(row + 1)), right, word_at(row + 5));
        sum = add_distances(sum, left, word_at(row + COLUMNS));
        sum = add_distances(sum, right, word_at(row + COLUMNS + 4));
    }
    return sum;
}

/* Marks a pane that has lost its detail: a cover may have the very tone of the ground. */
static void check_pane(tinyrads_comparing *look, int32_t left, int32_t top) {
    const uint8_t *first = look->seen + top * COLUMNS + left;
    const uint8_t *last = first + (PANE_ROWS - 1) * COLUMNS;
    if (!(first[0] & first[PANE_COLUMNS - 1] & last[0] & last[PANE_COLUMNS - 1])) return;
    int32_t expected = detail(look->expected + top * COLUMNS + left);
    if (expected < LEAST_DETAIL || 3 * detail(first) >= expected) return;
    for (int32_t y = greater(top, 1); y < lesser(top + PANE_ROWS, ROWS - 1); y++) {
        for (int32_t x = greater(left, 1); x < lesser(left + PANE_COLUMNS, COLUMNS - 1); x++) {
            if (look->change[y * COLUMNS + x] < HIDDEN) look->change[y * COLUMNS + x] = HIDDEN;
        }
    }
}

void tinyrads_changes(tinyrads_comparing *restrict look, const tinyrads_view *restrict view) {
    const int32_t noise = look->noise;
    __builtin_memset(look->change, 0, CELLS);
    for (int32_t row = COLUMNS; row < CELLS - COLUMNS; row += COLUMNS) {
        for (int32_t cell = row + 1; cell < row + COLUMNS - 1; cell++) {
            int32_t difference = look->seen[cell] - look->expected[cell];
            bool quiet = (uint32_t)(difference + noise) <= 2 * (uint32_t)noise;
            if (quiet || !look->seen[cell]) continue;
            int32_t percent = change_of(look, view, cell, difference);
            if (percent < LEAST_CHANGE) continue;
            look->change[cell] = (uint8_t)percent;
            look->change[cell + COLUMNS] = BRIDGE; /* thin legs join their body */
        }
    }
    for (int32_t top = 0; top < ROWS; top += PANE_ROWS) {
        for (int32_t left = 0; left < COLUMNS; left += PANE_COLUMNS) check_pane(look, left, top);
    }
}
