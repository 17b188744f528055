/* Groups changed cells into blobs, and sums up the zone. The reference is vision/objects.py.
 *
 * A blob is a trick of the light, a bystander whose feet are off the track, or an object.
 * A cell's mass is the square of its change. The first and last column never change, so every
 * run of changed cells ends within its row.
 */
#include "tinyrads_grid.h"

enum {
    NOTABLE = 20 * 20,
    BYSTANDER = 40 * 40,
    FAINT = 22 * 22,
    BROAD = 160,
    OVERLAP = 12,
    LEAST_CORE = 12,
    TEXTURED = 1000,
    TAKEN = 0x80 /* on the first cell of a run that is in a blob */
};

typedef struct blob {
    const uint8_t *change;
    const uint16_t *runs, *end;
    int32_t left, top, width, height;
    int32_t last;                      /* cell, in reading order */
    int32_t first_within, last_within; /* the zone; the last is -1 if none is */
    int32_t area, mass;
    int32_t faint_area, faint_mass;
} blob;

#define FOR_EACH_CELL(cell, b)                                     \
    for (const uint16_t *run = (b)->runs; run < (b)->end; run++) \
        for (int32_t cell = *run; (b)->change[cell]; cell++)

static int32_t mass_of(uint8_t change) {
    int32_t percent = change & ~TAKEN;
    return percent * percent;
}

/* Appends the new runs that have a cell from `first` to `last`; returns the list's new end. */
static uint16_t *take_runs(uint16_t *end, uint8_t *change, int32_t first, int32_t last) {
    for (int32_t cell = first; cell <= last; cell++) {
        if (!change[cell]) continue;
        int32_t start = cell;
        while (change[start - 1]) start--;
        if (!(change[start] & TAKEN)) {
            change[start] |= TAKEN;
            *end++ = (uint16_t)start;
        }
        while (cell < last && change[cell + 1]) cell++;
    }
    return end;
}

/* The blob whose first cell is `seed`. */
static blob grow(tinyrads_comparing *look, const uint8_t *tiles, int32_t seed) {
    uint8_t *change = look->change;
    uint16_t *end = take_runs(look->lists.runs, change, seed, seed);
    blob b = {.change = change, .runs = look->lists.runs, .left = COLUMNS, .top = seed / COLUMNS,
              .first_within = CELLS, .last_within = -1};
    int32_t right = 0;
    for (const uint16_t *run = b.runs; run < end; run++) {
        int32_t start = *run, cell = start, faint_area = 0, faint_mass = 0, mass = 0;
        for (int32_t own; (own = mass_of(change[cell])) != 0; cell++) {
            mass += own;
            if (own <= FAINT) faint_area++, faint_mass += own;
        }
        int32_t first = start, last = cell - 1;
        while (first <= last && tiles[first] >= TINYRADS_TILES) first++;
        if (first <= last) {
            while (tiles[last] >= TINYRADS_TILES) last--;
            b.first_within = lesser(b.first_within, first);
            b.last_within = greater(b.last_within, last);
        }
        b.mass += mass, b.faint_mass += faint_mass, b.faint_area += faint_area;
        b.area += cell - start;
        b.last = greater(b.last, cell - 1);
        b.left = lesser(b.left, start % COLUMNS);
        right = greater(right, cell % COLUMNS);
        end = take_runs(end, change, start - COLUMNS - 1, cell - COLUMNS);
        if (cell > CELLS - COLUMNS) continue;
        end = take_runs(end, change, start + COLUMNS - 1, cell + COLUMNS);
    }
    b.end = end;
    b.width = right - b.left;
    b.height = b.last / COLUMNS + 1 - b.top;
    return b;
}

/* Whether it is long, thin and not upright, by its second moments. It is no larger than BROAD. */
static bool is_streak(const blob *b) {
    int32_t across = 0, down = 0, xx = 0, xy = 0, yy = 0;
    FOR_EACH_CELL(cell, b) {
        int32_t x = cell % COLUMNS, y = cell / COLUMNS;
        across += x, down += y;
        xx += x * x, xy += x * y, yy += y * y;
    }
    xx = b->area * xx - across * across;
    yy = b->area * yy - down * down;
    xy = b->area * xy - across * down;
    int64_t spread = xx + yy;
    bool is_long = spread >= 6 * b->area * b->area;
    bool is_thin = spread * spread > 9 * ((int64_t)xx * yy - (int64_t)xy * xy);
    return is_long && is_thin && (xx > yy || 5 * magnitude(xy) > yy);
}

/* Whether it is faint, and leaves the texture under it or else lies flat. */
static bool is_light(const blob *b, const tinyrads_comparing *look) {
    if (6 * (b->area - b->faint_area) > b->area) return false;
    tinyrads_texture texture = {0, 0, 0};
    int32_t core = 0;
    FOR_EACH_CELL(cell, b) {
        const uint8_t *at = b->change + cell;
        if (mass_of(*at) > BRIDGE && at[-1] && at[1] && at[-COLUMNS] && at[COLUMNS]) {
            add_texture(&texture, look, cell);
            core++;
        }
    }
    if (core >= LEAST_CORE && 4 * core >= b->area) {
        int64_t kept = texture.kept, expected = texture.expected;
        if (kept > 0 && 2 * kept * kept > expected * texture.seen) return true;
        if (expected >= TEXTURED && 3 * kept < expected) return false;
    }
    return b->area > BROAD || is_streak(b);
}

/* Whether it may be one person: not large, nor squat, nor bent as with a long shadow. */
static bool is_a_figure(const blob *b) {
    return b->area <= BROAD && 2 * b->width <= 3 * b->height &&
           5 * b->area >= 2 * b->width * b->height;
}

/* Whether it leaves the frame, or ends on ground of its own tone. */
static bool fades(const blob *b, const tinyrads_comparing *look) {
    if (b->top + b->height == ROWS || !look->seen[b->last]) return true;
    int32_t peak = b->last;
    FOR_EACH_CELL(cell, b) {
        int32_t lead = mass_of(b->change[cell]) - mass_of(b->change[peak]);
        if (lead > 0 || (lead == 0 && cell < peak)) peak = cell;
    }
    int32_t tone = look->seen[peak];
    return 3 * magnitude(look->expected[b->last] - tone) < magnitude(look->expected[peak] - tone);
}

/* The lowest row with a cell that is more than faint. */
static int32_t solid_end(const blob *b) {
    int32_t end = 0;
    FOR_EACH_CELL(cell, b) {
        if (mass_of(b->change[cell]) > FAINT) end = greater(end, cell);
    }
    return end / COLUMNS;
}

/* Whether it may meet the ground in the zone. In doubt it does. */
static bool is_on_track(const blob *b, const tinyrads_comparing *look) {
    if (b->last_within < 0) return false;
    int32_t first = b->first_within / COLUMNS, last = b->last_within / COLUMNS;
    int32_t beyond = b->last / COLUMNS - last;
    if (beyond < 2 || last - first >= OVERLAP || !is_a_figure(b)) return true;
    bool fading = fades(b, look);
    if (4 * (b->area - b->faint_area) >= b->area && solid_end(b) + 2 * fading <= last) {
        return true; /* only its shadow leaves the zone */
    }
    /* A body whose end cannot be seen goes on, to at least twice its width. */
    int32_t unseen = fading ? greater(2 * b->width - b->height, 0) : 0;
    return 3 * (beyond + unseen) < b->height + unseen + 3;
}

/* Adds the cells of more than `least` mass to their tiles. One that lies outside the zone, but
 * before the cell `foot`, counts there. */
static void count(int32_t *restrict sums, const uint8_t *tiles, const blob *b, int32_t least,
                  int32_t foot) {
    FOR_EACH_CELL(cell, b) {
        int32_t mass = mass_of(b->change[cell]);
        if (mass <= least) continue;
        if (tiles[cell] < TINYRADS_TILES) {
            sums[tiles[cell]] += mass;
        } else if (cell < foot) {
            sums[tiles[foot]] += mass;
        }
    }
}

/* Keeps the boxes of the `places` heaviest blobs. Of equals, the earlier comes first. */
static void rank(tinyrads_box *boxes, int32_t *masses, int32_t places, const blob *b,
                 int32_t mass) {
    int32_t place = places - 1;
    if (mass <= masses[place]) return;
    for (; place > 0 && mass > masses[place - 1]; place--) {
        boxes[place] = boxes[place - 1];
        masses[place] = masses[place - 1];
    }
    boxes[place] = (tinyrads_box){(uint8_t)b->left, (uint8_t)b->top, (uint8_t)(b->left + b->width),
                                  (uint8_t)(b->top + b->height)};
    masses[place] = mass;
}

/* Rounded down, and at most 255. */
static uint8_t root(int32_t square) {
    int32_t root = 0;
    for (int32_t bit = square ? 128 : 0; bit; bit >>= 1) {
        if ((root + bit) * (root + bit) <= square) root += bit;
    }
    return (uint8_t)root;
}

/* The first cell from `cell` on that is not 0, or CELLS. Most are 0, so it goes by words. */
static int32_t skip_unchanged(const uint8_t *change, int32_t cell) {
    while (cell <= CELLS - 4 && !word_at(change + cell)) cell += 4;
    while (cell < CELLS && !change[cell]) cell++;
    return cell;
}

void tinyrads_survey(tinyrads_comparing *look, const tinyrads_view *view, tinyrads_sight *sight) {
    int32_t sums[TINYRADS_TILES] = {0};
    int32_t objects[TINYRADS_OBJECTS] = {0}, bystander = 0;
    uint8_t *change = look->change;
    for (int32_t cell = 0; (cell = skip_unchanged(change, cell)) < CELLS;) {
        int32_t seed = cell;
        while (change[cell]) cell++;
        if (change[seed] & TAKEN) continue;
        blob b = grow(look, view->tiles, seed);
        bool light = b.mass >= NOTABLE && is_light(&b, look);
        int32_t mass = b.mass - (light ? b.faint_mass : 0), foot = 0;
        if (b.mass >= NOTABLE && !is_on_track(&b, look)) {
            if (mass >= BYSTANDER && (b.last_within >= 0 || b.height >= b.width + 4)) {
                sight->beside = (uint8_t)lesser(sight->beside + 1, 255);
                rank(&sight->bystander, &bystander, 1, &b, mass);
            }
            continue;
        }
        if (mass >= NOTABLE) {
            rank(sight->objects, objects, TINYRADS_OBJECTS, &b, mass);
            if (b.area <= BROAD && !is_streak(&b)) foot = b.last_within; /* a body's feet */
        }
        count(sums, view->tiles, &b, light ? FAINT : 0, foot);
    }
    for (int32_t tile = 0; tile < TINYRADS_TILES; tile++) sight->tiles[tile] = root(sums[tile]);
}
