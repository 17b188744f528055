/* Finds where the learned scene lies in a frame. The reference is vision/align.py.
 *
 * Most cameras stand still, so that is tried first. Otherwise a search over shifts on a 20 x 15
 * sketch gets close, and Lucas-Kanade steps fit an affine pose: to wide patches, then to cells.
 */
#include "tinyrads_grid.h"

enum {
    SKETCH_COLUMNS = TINYRADS_SKETCH_COLUMNS,
    SKETCH_ROWS = TINYRADS_SKETCH_ROWS,
    FLAT = 128, /* in a sketch */
    REACH = TINYRADS_REACH,
    SHIFTS = 2 * REACH + 1,
    PADDED_COLUMNS = SKETCH_COLUMNS + 2 * REACH,
    HALF_STRIDE = 8 * PIXEL,
    TOLL = 50, /* for each half stride, so that the least shift wins a near tie */
    SPACING = 5,
    STEPS = 4,
    CLOSE = 88,
    FAIR = 72,
    TERM_ERROR = 6,
    TERM_SAY = 7
};

typedef struct scale {
    int32_t width, height; /* of the image whose patches are sampled */
    int32_t columns, rows; /* of landmarks */
    int32_t bits, arm, run, settled;
} scale;

static const scale WIDE = {COLUMNS, ROWS, 14, 10, POSE_BITS + 2, 2, 24, 2 * PIXEL};
static const scale FINE = {WIDTH, HEIGHT, 15, 11, POSE_BITS, 1, 6, PIXEL / 2};

const tinyrads_pose tinyrads_still = {
    {WIDTH / 2 * PIXEL, CELL * PIXEL, 0, HEIGHT / 2 * PIXEL, 0, CELL * PIXEL}};

/* How each wide patch, from cell `start` on each way, stands out from those around it. */
static void draw_sketch(uint8_t *sketch, int32_t width, const uint8_t *cells, int32_t start) {
    uint8_t small[SKETCH_ROWS][SKETCH_COLUMNS];
    int16_t relief[SKETCH_ROWS][SKETCH_COLUMNS];
    int32_t total = 0;
    for (int32_t y = 0; y < SKETCH_ROWS; y++) {
        for (int32_t x = 0; x < SKETCH_COLUMNS; x++) {
            int32_t top = lesser(4 * y + start, ROWS - 4);
            int32_t left = lesser(4 * x + start, COLUMNS - 4);
            small[y][x] = (uint8_t)patch(cells + top * COLUMNS + left, COLUMNS);
        }
    }
    for (int32_t y = 0; y < SKETCH_ROWS; y++) {
        const uint8_t *above = small[greater(y - 1, 0)], *row = small[y];
        const uint8_t *below = small[lesser(y + 1, SKETCH_ROWS - 1)];
        int32_t here = above[0] + row[0] + below[0], left = here;
        for (int32_t x = 0; x < SKETCH_COLUMNS; x++) {
            int32_t next = lesser(x + 1, SKETCH_COLUMNS - 1);
            int32_t right = above[next] + row[next] + below[next];
            relief[y][x] = (int16_t)(9 * row[x] - left - here - right);
            total += magnitude(relief[y][x]);
            left = here;
            here = right;
        }
    }
    int32_t gain = (32 << 12) / (total / (SKETCH_ROWS * SKETCH_COLUMNS) + 1);
    for (int32_t y = 0; y < SKETCH_ROWS; y++) {
        for (int32_t x = 0; x < SKETCH_COLUMNS; x++) {
            sketch[y * width + x] = (uint8_t)(FLAT + clamp(relief[y][x] * gain >> 12, -48, 48));
        }
    }
}

static int32_t grey_at(const uint8_t *cell, const scale *level) {
    return level == &WIDE ? patch(cell, COLUMNS) : *cell;
}

/* The steepest point of each block. */
static void choose_landmarks(tinyrads_landmark *mark, const uint8_t *cells, const scale *level) {
    for (int32_t block = 0; block < level->rows * level->columns; block++, mark++) {
        int32_t steepest = -1, arm = level->arm;
        for (int32_t n = 0; n < SPACING * SPACING; n++) {
            int32_t x = block % level->columns * SPACING + n % SPACING + 2;
            int32_t y = block / level->columns * SPACING + n / SPACING + 2;
            const uint8_t *at = cells + y * COLUMNS + x;
            int32_t across = grey_at(at + arm, level) - grey_at(at - arm, level);
            int32_t down = grey_at(at + arm * COLUMNS, level) - grey_at(at - arm * COLUMNS, level);
            if (magnitude(across) + magnitude(down) <= steepest) continue;
            steepest = magnitude(across) + magnitude(down);
            *mark = (tinyrads_landmark){(int8_t)(x - COLUMNS / 2), (int8_t)(y - ROWS / 2),
                                        (uint8_t)grey_at(at, level), (int16_t)across,
                                        (int16_t)down, (int16_t)(steepest / 2 + 4)};
        }
    }
}

void tinyrads_focus(tinyrads_eye *eye, const tinyrads_view *view) {
    draw_sketch(eye->sketches[0], SKETCH_COLUMNS, view->reference, 0);
    draw_sketch(eye->sketches[1], SKETCH_COLUMNS, view->reference, 2); /* for shifts in between */
    choose_landmarks(eye->wide, view->reference, &WIDE);
    choose_landmarks(eye->fine, view->reference, &FINE);
    eye->zone = 0;
    for (int32_t cell = 0; cell < CELLS; cell++) eye->zone += view->tiles[cell] < TINYRADS_TILES;
}

static int32_t mismatch(const uint8_t *found, const uint8_t *known) {
    int32_t sum = 0;
    for (int32_t y = 0; y < SKETCH_ROWS; y++, found += PADDED_COLUMNS, known += SKETCH_COLUMNS) {
        sum = add_distances(sum, word_at(found), word_at(known));
        sum = add_distances(sum, word_at(found + 4), word_at(known + 4));
        sum = add_distances(sum, word_at(found + 8), word_at(known + 8));
        sum = add_distances(sum, word_at(found + 12), word_at(known + 12));
        sum = add_distances(sum, word_at(found + 16), word_at(known + 16));
    }
    return sum;
}

/* The cheapest shift; of equals, the first by phase, row and column. */
static tinyrads_pose search(tinyrads_eye *eye) {
    uint8_t *padded = eye->work.aligning.sketch;
    tinyrads_pose pose = tinyrads_still;
    int32_t least = INT32_MAX;
    __builtin_memset(padded, FLAT, sizeof eye->work.aligning.sketch);
    draw_sketch(padded + REACH * (PADDED_COLUMNS + 1), PADDED_COLUMNS, eye->work.aligning.cells, 0);
    for (int32_t x = 0; x < SHIFTS; x++) {
        int32_t above[SKETCH_ROWS + SHIFTS] = {0}; /* the relief in the rows above each one */
        for (int32_t y = 0; y < SKETCH_ROWS + 2 * REACH; y++) {
            const uint8_t *row = padded + y * PADDED_COLUMNS + x;
            above[y + 1] = above[y] + distance(row, SKETCH_COLUMNS, FLAT);
        }
        for (int32_t n = 0; n < 2 * SHIFTS; n++) {
            int32_t y = n / 2, phase = n % 2;
            int32_t across = 2 * (x - REACH) - phase, down = 2 * (y - REACH) - phase;
            /* Without the second term, pushing a strong edge out of the frame would pay. */
            int32_t cost = 2 * mismatch(padded + y * PADDED_COLUMNS + x, eye->sketches[phase]) -
                           (above[y + SKETCH_ROWS] - above[y]) +
                           TOLL * (magnitude(across) + magnitude(down));
            int32_t ranked = cost * 512 + (phase * SHIFTS + y) * SHIFTS + x;
            if (ranked > least) continue;
            least = ranked;
            pose.terms[0] = tinyrads_still.terms[0] + across * HALF_STRIDE;
            pose.terms[3] = tinyrads_still.terms[3] + down * HALF_STRIDE;
        }
    }
    return pose;
}

/* Samples the landmarks that lie in the image; returns how many do. */
static int32_t sample(tinyrads_aligning *work, const tinyrads_landmark *marks, const uint8_t *image,
                      scale level, tinyrads_pose pose) {
    int32_t count = 0;
    for (int32_t n = 0; n < level.rows * level.columns; n++) {
        int32_t x = project(pose.terms, marks[n].u, marks[n].v, level.bits);
        int32_t y = project(pose.terms + 3, marks[n].u, marks[n].v, level.bits);
        if (x < 0 || y < 0 || x > level.width - 4 || y > level.height - 4) continue;
        work->known[count] = marks[n].grey;
        work->found[count] = (uint8_t)patch(image + y * level.width + x, level.width);
        work->shown[count++] = (uint8_t)n;
    }
    return count;
}

/* Gives each sampled landmark its error and its say; returns the sum of the says. Unless the
 * light is steady, errors are taken at equal mean and contrast. */
static int32_t weigh(tinyrads_aligning *work, const tinyrads_landmark *marks, int32_t count,
                     bool steady) {
    int32_t known = 0, found = 0, gain = UNIT_GAIN, total = 0;
    if (count && !steady) {
        known = distance(work->known, count, 0) / count;
        found = distance(work->found, count, 0) / count;
        gain = UNIT_GAIN * distance(work->known, count, known);
        gain = lesser(gain / (distance(work->found, count, found) + 1), 8 * UNIT_GAIN);
    }
    for (int32_t pair = 0; pair < TINYRADS_LANDMARKS / 2; pair++) {
        work->terms[pair][TERM_SAY][0] = work->terms[pair][TERM_SAY][1] = 0;
    }
    for (int32_t k = 0; k < count; k++) {
        int32_t n = work->shown[k], leeway = marks[n].leeway * marks[n].leeway;
        int32_t error = work->known[k] - known - ((work->found[k] - found) * gain >> 8);
        int32_t say = SAY * leeway / (leeway + error * error);
        work->terms[n / 2][TERM_ERROR][n % 2] = (int16_t)error;
        work->terms[n / 2][TERM_SAY][n % 2] = (int16_t)say;
        total += say;
    }
    return total;
}

/* One row of the weighted least-squares equations, from its diagonal on. It is inlined with a
 * constant `i`, so that the sums stay in registers and those left of the diagonal vanish. */
__attribute__((always_inline)) static inline void
gather(int64_t row[7], const tinyrads_aligning *work, int32_t pairs, int i) {
    int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0;
    for (const int16_t(*t)[8][2] = work->terms; t < work->terms + pairs; t++) {
        uint32_t weighted = multiply_halves(word_at((*t)[i]), word_at((*t)[TERM_SAY]));
        if (i <= 0) s0 = add_products(s0, weighted, word_at((*t)[0]));
        if (i <= 1) s1 = add_products(s1, weighted, word_at((*t)[1]));
        if (i <= 2) s2 = add_products(s2, weighted, word_at((*t)[2]));
        if (i <= 3) s3 = add_products(s3, weighted, word_at((*t)[3]));
        if (i <= 4) s4 = add_products(s4, weighted, word_at((*t)[4]));
        s5 = add_products(s5, weighted, word_at((*t)[5]));
        s6 = add_products(s6, weighted, word_at((*t)[TERM_ERROR]));
    }
    row[0] = s0, row[1] = s1, row[2] = s2, row[3] = s3, row[4] = s4, row[5] = s5, row[6] = s6;
}

static int64_t floor_div64(int64_t a, int64_t b) { return (a < 0 ? a - b + 1 : a) / b; }

/* 4096 times the solution. The damping outweighs all rounding, so pivots stay positive. */
static void solve(int64_t solution[6], int64_t rows[6][7]) {
    for (int i = 0; i < 6; i++) rows[i][i] += (rows[i][i] >> 8) + (i % 3 ? 20000 : 2000);
    for (int i = 0; i < 6; i++) {
        for (int j = i + 1; j < 6; j++) {
            int64_t factor = floor_div64(rows[i][j] * (1 << 20), rows[i][i]);
            for (int k = j; k < 7; k++) rows[j][k] -= factor * rows[i][k] >> 20;
        }
    }
    for (int i = 5; i >= 0; i--) {
        int64_t rest = rows[i][6] * PIXEL;
        for (int k = i + 1; k < 6; k++) rest -= rows[i][k] * solution[k];
        solution[i] = floor_div64(rest, rows[i][i]);
    }
}

/* Returns whether the step was small enough to be the last. */
static bool move(tinyrads_pose *pose, const int64_t solution[6], const scale *level) {
    static const int32_t lever[3] = {1, COLUMNS / 2, ROWS / 2};
    int64_t travel[2] = {0, 0};
    for (int n = 0; n < 6; n++) {
        int64_t step = solution[n] * level->run >> (n % 3 ? 5 : 0);
        int64_t span = n % 3 ? PIXEL : 256 * PIXEL, still = tinyrads_still.terms[n];
        int64_t away = pose->terms[n] + step - still;
        pose->terms[n] = (int32_t)(still + (away < -span ? -span : away > span ? span : away));
        travel[n / 3] += lever[n % 3] * (step < 0 ? -step : step);
    }
    return travel[0] < level->settled && travel[1] < level->settled;
}

static bool beats(tinyrads_fit fit, int32_t percent) {
    return 100 * fit.say > percent * SAY * fit.landmarks;
}

static tinyrads_fit refine(tinyrads_aligning *work, const tinyrads_landmark *marks,
                           const uint8_t *image, const scale *level, tinyrads_pose start,
                           bool steady) {
    tinyrads_fit fit = {start, 0, 0, steady};
    int32_t count = level->rows * level->columns, pairs = (count + 1) / 2;
    for (int32_t n = 0; n < count; n++) {
        int16_t(*terms)[2] = work->terms[n / 2];
        for (int axis = 0; axis < 2; axis++, terms += 3) {
            int32_t slope = axis ? marks[n].down : marks[n].across;
            terms[0][n % 2] = (int16_t)slope;
            terms[1][n % 2] = (int16_t)(slope * marks[n].u >> 5);
            terms[2][n % 2] = (int16_t)(slope * marks[n].v >> 5);
        }
    }
    for (int step = 0; step < STEPS; step++) {
        int64_t rows[6][7], solution[6];
        fit.landmarks = sample(work, marks, image, *level, fit.pose);
        fit.say = weigh(work, marks, fit.landmarks, steady);
        if (steady && !beats(fit, FAIR)) break;
        gather(rows[0], work, pairs, 0);
        gather(rows[1], work, pairs, 1);
        gather(rows[2], work, pairs, 2);
        gather(rows[3], work, pairs, 3);
        gather(rows[4], work, pairs, 4);
        gather(rows[5], work, pairs, 5);
        solve(solution, rows);
        if (move(&fit.pose, solution, level)) break;
    }
    return fit;
}

tinyrads_fit tinyrads_align(tinyrads_eye *eye, const uint8_t *frame) {
    tinyrads_aligning *work = &eye->work.aligning;
    /* A tram upsets any measure of the light, so this fit takes none. */
    tinyrads_fit still = refine(work, eye->fine, frame, &FINE, tinyrads_still, true);
    if (beats(still, CLOSE)) return still;

    tinyrads_fit rough = refine(work, eye->wide, work->cells, &WIDE, search(eye), false);
    tinyrads_fit moved = refine(work, eye->fine, frame, &FINE, rough.pose, false);
    bool better = moved.say * still.landmarks > still.say * moved.landmarks;
    return better && beats(moved, FAIR) ? moved : still;
}
