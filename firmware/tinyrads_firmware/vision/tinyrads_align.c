/* Finds where the learned scene lies in a frame. The reference is vision/align.py.
 *
 * A search over shifts on a 20 x 15 sketch gets close. Lucas-Kanade steps then fit an affine
 * pose, first to wide patches and then to single cells.
 */
#include "tinyrads_grid.h"

enum {
    SKETCH_COLUMNS = TINYRADS_SKETCH_COLUMNS,
    SKETCH_ROWS = TINYRADS_SKETCH_ROWS,
    FLAT = 128, /* in a sketch */
    REACH = TINYRADS_REACH,
    SHIFTS = 2 * REACH + 1,
    STRIDE = 16 * PIXEL,
    STEPS = 5,
    GOOD_SAY = 13
};

typedef struct scale {
    int32_t width, height; /* of the image whose patches are sampled */
    int32_t columns, rows; /* of landmarks */
    int32_t bits, arm, run, settled;
} scale;

static const scale WIDE = {COLUMNS, ROWS, 18, 13, POSE_BITS + 2, 2, 24, 2 * PIXEL};
static const scale FINE = {WIDTH, HEIGHT, 19, 14, POSE_BITS, 1, 6, PIXEL / 2};

const tinyrads_pose tinyrads_still = {
    {WIDTH / 2 * PIXEL, CELL * PIXEL, 0, HEIGHT / 2 * PIXEL, 0, CELL * PIXEL}};

static void draw_sketch(uint8_t *sketch, int32_t width, const uint8_t *cells) {
    uint8_t small[SKETCH_ROWS][SKETCH_COLUMNS];
    int16_t relief[SKETCH_ROWS][SKETCH_COLUMNS];
    int32_t total = 0;
    for (int32_t y = 0; y < SKETCH_ROWS; y++) {
        for (int32_t x = 0; x < SKETCH_COLUMNS; x++) {
            small[y][x] = (uint8_t)patch(cells + 4 * (y * COLUMNS + x), COLUMNS);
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

/* The steepest point of each 4 x 4 block. */
static void choose_landmarks(tinyrads_landmark *mark, const uint8_t *cells, const scale *level) {
    for (int32_t block = 0; block < level->rows * level->columns; block++, mark++) {
        int32_t steepest = -1, arm = level->arm;
        for (int32_t n = 0; n < 16; n++) {
            int32_t x = block % level->columns * 4 + n % 4 + 2;
            int32_t y = block / level->columns * 4 + n / 4 + 2;
            const uint8_t *at = cells + y * COLUMNS + x;
            int32_t across = grey_at(at + arm, level) - grey_at(at - arm, level);
            int32_t down = grey_at(at + arm * COLUMNS, level) - grey_at(at - arm * COLUMNS, level);
            if (magnitude(across) + magnitude(down) <= steepest) continue;
            steepest = magnitude(across) + magnitude(down);
            *mark = (tinyrads_landmark){(int8_t)(x - COLUMNS / 2), (int8_t)(y - ROWS / 2),
                                        (uint8_t)grey_at(at, level), (int16_t)across,
                                        (int16_t)down};
        }
    }
}

void tinyrads_focus(tinyrads_eye *eye, const tinyrads_view *view) {
    draw_sketch((uint8_t *)eye->sketch, SKETCH_COLUMNS, view->reference);
    choose_landmarks(eye->wide, view->reference, &WIDE);
    choose_landmarks(eye->fine, view->reference, &FINE);
    eye->zone = 0;
    for (int32_t cell = 0; cell < CELLS; cell++) eye->zone += view->tiles[cell] < TINYRADS_TILES;
}

/* The cost of each shift. Without its second term, pushing a strong edge out would pay. */
static void search(tinyrads_eye *eye) {
    tinyrads_aligning *work = &eye->work.aligning;
    const int32_t width = sizeof work->sketch[0];
    __builtin_memset(work->sketch, FLAT, sizeof work->sketch);
    draw_sketch((uint8_t *)work->sketch + REACH * width + REACH, width, work->cells);
    for (int32_t x = 0; x < SHIFTS; x++) {
        int32_t above[SKETCH_ROWS + SHIFTS] = {0}; /* the relief in the rows above each one */
        for (int32_t y = 0; y < SKETCH_ROWS + 2 * REACH; y++) {
            above[y + 1] = above[y] + distance(work->sketch[y] + x, SKETCH_COLUMNS, FLAT);
        }
        for (int32_t y = 0; y < SHIFTS; y++) {
            int32_t sum = 0;
            for (int32_t row = 0; row < SKETCH_ROWS; row++) {
                const uint8_t *found = work->sketch[y + row] + x, *known = eye->sketch[row];
                sum = add_distances(sum, word_at(found), word_at(known));
                sum = add_distances(sum, word_at(found + 4), word_at(known + 4));
                sum = add_distances(sum, word_at(found + 8), word_at(known + 8));
                sum = add_distances(sum, word_at(found + 12), word_at(known + 12));
                sum = add_distances(sum, word_at(found + 16), word_at(known + 16));
            }
            work->costs[y][x] = 2 * sum - (above[y + SKETCH_ROWS] - above[y]);
        }
    }
}

/* Takes the cheapest shift, and strikes out those next to it. */
static tinyrads_pose next_start(tinyrads_aligning *work) {
    int32_t across = 0, down = 0;
    for (int32_t y = 0; y < SHIFTS; y++) {
        for (int32_t x = 0; x < SHIFTS; x++) {
            if (work->costs[y][x] < work->costs[down][across]) across = x, down = y;
        }
    }
    for (int32_t y = greater(down - 1, 0); y < lesser(down + 2, SHIFTS); y++) {
        for (int32_t x = greater(across - 1, 0); x < lesser(across + 2, SHIFTS); x++) {
            work->costs[y][x] = INT32_MAX;
        }
    }
    tinyrads_pose pose = tinyrads_still;
    pose.terms[0] += (across - REACH) * STRIDE;
    pose.terms[3] += (down - REACH) * STRIDE;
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
        work->shown[count++] = (uint16_t)n;
    }
    return count;
}

/* Gives each sampled landmark its error, at equal mean and contrast, and its say; sums the says. */
static int32_t weigh(tinyrads_aligning *work, const tinyrads_landmark *marks, int32_t count) {
    int32_t known = distance(work->known, count, 0) / greater(count, 1);
    int32_t found = distance(work->found, count, 0) / greater(count, 1);
    int32_t gain = (distance(work->known, count, known) << 8) /
                   (distance(work->found, count, found) + 1);
    int32_t total = 0;
    gain = lesser(gain, 8 << 8);
    __builtin_memset(work->says, 0, sizeof work->says);
    for (int32_t k = 0; k < count; k++) {
        int32_t n = work->shown[k];
        int32_t error = work->known[k] - known - ((work->found[k] - found) * gain >> 8);
        int32_t leeway = (magnitude(marks[n].across) + magnitude(marks[n].down)) / 2 + 4;
        int32_t say = SAY * leeway * leeway / (leeway * leeway + error * error);
        work->terms[6][n] = (int16_t)error;
        work->says[n] = (int16_t)say;
        total += say;
    }
    return total;
}

static int32_t dot(const int16_t *a, const int16_t *b, int32_t count) {
    int32_t sum = 0;
    for (const int16_t *end = a + count; a < end; a += 4, b += 4) {
        uint32_t a0 = word_at(a), a1 = word_at(a + 2), b0 = word_at(b), b1 = word_at(b + 2);
        sum = add_products(add_products(sum, a0, b0), a1, b1);
    }
    return sum;
}

/* The upper triangle of the weighted least-squares equations, over a multiple of 4 landmarks. */
static void gather(int64_t rows[6][7], tinyrads_aligning *work, int32_t count) {
    for (int i = 0; i < 6; i++) {
        for (int32_t n = 0; n < count; n++) {
            work->weighted[n] = (int16_t)(work->terms[i][n] * work->says[n]);
        }
        for (int j = i; j < 7; j++) rows[i][j] = dot(work->weighted, work->terms[j], count);
    }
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

static tinyrads_fit refine(tinyrads_aligning *work, const tinyrads_landmark *marks,
                           const uint8_t *image, const scale *level, tinyrads_pose start) {
    tinyrads_fit fit = {start, 0, 0};
    int32_t count = level->rows * level->columns;
    for (int32_t n = 0; n < count; n++) {
        for (int axis = 0; axis < 2; axis++) {
            int32_t slope = axis ? marks[n].down : marks[n].across;
            work->terms[3 * axis][n] = (int16_t)slope;
            work->terms[3 * axis + 1][n] = (int16_t)(slope * marks[n].u >> 5);
            work->terms[3 * axis + 2][n] = (int16_t)(slope * marks[n].v >> 5);
        }
    }
    for (int step = 0; step < STEPS; step++) {
        int64_t rows[6][7], solution[6];
        fit.landmarks = sample(work, marks, image, *level, fit.pose);
        fit.say = weigh(work, marks, fit.landmarks);
        gather(rows, work, (count + 3) & ~3); /* whatever lies past the last has no say */
        solve(solution, rows);
        if (move(&fit.pose, solution, level)) break;
    }
    return fit;
}

static int32_t merit(tinyrads_fit fit) { return 2 * fit.say - SAY * fit.landmarks; }

tinyrads_fit tinyrads_align(tinyrads_eye *eye, const uint8_t *frame) {
    tinyrads_aligning *work = &eye->work.aligning;
    search(eye);
    tinyrads_fit best = refine(work, eye->wide, work->cells, &WIDE, next_start(work));
    if (best.say <= GOOD_SAY * best.landmarks) {
        tinyrads_fit other = refine(work, eye->wide, work->cells, &WIDE, next_start(work));
        if (merit(other) > merit(best)) best = other;
    }
    return refine(work, eye->fine, frame, &FINE, best.pose);
}
