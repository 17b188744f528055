/* Learns a view from frames, and keeps it up to date. The reference is vision/learn.py. */
#include "tinyrads_grid.h"

enum { LEARNING_LIMIT = 16, DRIFT_SHARE = 8 };

static bool start_afresh(tinyrads_eye *eye, tinyrads_view *view, const uint8_t *frame) {
    tinyrads_fault dull;
    if (!tinyrads_glance(eye, frame, &dull)) return false;
    __builtin_memcpy(view->reference, eye->work.aligning.cells, CELLS);
    __builtin_memset(view->slack, 0, CELLS);
    __builtin_memset(view->drift, 0, CELLS);
    return true;
}

bool tinyrads_learn_reference(tinyrads_eye *eye, tinyrads_view *view, const uint8_t *frame,
                              uint32_t n) {
    if (n == 0) return start_afresh(eye, view, frame);
    tinyrads_comparing *look = &eye->work.comparing;
    tinyrads_pose pose;
    tinyrads_focus(eye, view);
    if (tinyrads_look(eye, view, frame, &pose)) return false;

    int32_t count = n < 255 ? (int32_t)n + 1 : 256;
    uint8_t *old = __builtin_memcpy(look->change, view->reference, CELLS);
    for (int32_t row = COLUMNS; row < CELLS - COLUMNS; row += COLUMNS) {
        for (int32_t cell = row + 1; cell < row + COLUMNS - 1; cell++) {
            if (!look->seen[cell]) continue;
            int32_t difference = look->seen[cell] - look->expected[cell];
            int32_t surprise = floor_div(difference * UNIT_GAIN, look->gain);
            int32_t heeded = clamp(surprise, -LEARNING_LIMIT, LEARNING_LIMIT);
            int32_t waver = lesser(magnitude(surprise), lightest(old + cell) - darkest(old + cell));
            int32_t step = floor_div(heeded + count / 2, count);
            view->reference[cell] = (uint8_t)to_grey(old[cell] + step);
            view->slack[cell] = (uint8_t)greater(view->slack[cell], waver);
        }
    }
    return true;
}

/* It cannot absorb an object. Cells at and next to a change stand still, and whatever creeps in
 * more slowly meets the limit on drift. */
void tinyrads_adapt(tinyrads_eye *eye, tinyrads_view *view, const tinyrads_sight *sight) {
    tinyrads_comparing *look = &eye->work.comparing;
    if (sight->fault) return;
    for (int32_t cell = 0; cell < CELLS; cell++) look->change[cell] &= MOST_CHANGE;
    for (int32_t row = COLUMNS; row < CELLS - COLUMNS; row += COLUMNS) {
        for (int32_t cell = row + 1; cell < row + COLUMNS - 1; cell++) {
            int32_t step = clamp(look->seen[cell] - look->expected[cell], -1, 1);
            int32_t drift = view->drift[cell] + step;
            if (look->seen[cell] && magnitude(drift) <= 4 * (view->reference[cell] / DRIFT_SHARE) &&
                lightest(look->change + cell) <= BRIDGE) {
                view->drift[cell] = (int8_t)drift;
            }
        }
    }
}
