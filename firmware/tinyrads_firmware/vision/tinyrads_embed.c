/* From a frame to a sight, and back to a place in the frame. The reference is vision/embed.py. */
#include "tinyrads_grid.h"

void tinyrads_embed(tinyrads_eye *eye, const tinyrads_view *view, const uint8_t *frame,
                    tinyrads_sight *sight) {
    __builtin_memset(sight, 0, sizeof *sight);
    sight->fault = (uint8_t)tinyrads_look(eye, view, frame, &sight->pose);
    if (sight->fault) return;
    tinyrads_changes(&eye->work.comparing, view);
    tinyrads_survey(&eye->work.comparing, view, sight);
}

/* The bounds of a tile's cells within a box, or no box. */
static tinyrads_box bounds(const tinyrads_view *view, uint32_t tile, tinyrads_box within) {
    int32_t left = COLUMNS, top = ROWS, right = 0, bottom = 0;
    for (int32_t y = within.top; y < lesser(within.bottom, ROWS); y++) {
        for (int32_t x = within.left; x < lesser(within.right, COLUMNS); x++) {
            if (view->tiles[y * COLUMNS + x] != tile) continue;
            left = lesser(left, x), right = greater(right, x + 1);
            top = lesser(top, y), bottom = y + 1;
        }
    }
    if (!right) left = top = 0;
    return (tinyrads_box){(uint8_t)left, (uint8_t)top, (uint8_t)right, (uint8_t)bottom};
}

void tinyrads_outline(const tinyrads_pose *pose, tinyrads_box cells, int16_t box[4]) {
    static const int32_t size[2] = {WIDTH, HEIGHT};
    for (int axis = 0; axis < 2; axis++) {
        int32_t least = size[axis], most = 0;
        for (int corner = 0; corner < 4; corner++) {
            int32_t u = (corner & 1 ? cells.right - 1 : cells.left) - COLUMNS / 2;
            int32_t v = (corner & 2 ? cells.bottom - 1 : cells.top) - ROWS / 2;
            int32_t pixel = project(pose->terms + 3 * axis, u, v, POSE_BITS);
            least = clamp(pixel, 0, least);
            most = clamp(pixel + CELL, most, size[axis]);
        }
        box[axis] = (int16_t)(cells.right ? least : 0);
        box[axis + 2] = (int16_t)(cells.right ? most - least : 0);
    }
}

void tinyrads_locate(const tinyrads_view *view, const tinyrads_sight *sight, uint32_t tile,
                     int16_t box[4]) {
    for (int n = 0; n < TINYRADS_OBJECTS; n++) {
        if (bounds(view, tile, sight->objects[n]).right) {
            tinyrads_outline(&sight->pose, sight->objects[n], box);
            return;
        }
    }
    tinyrads_outline(&sight->pose, bounds(view, tile, (tinyrads_box){0, 0, COLUMNS, ROWS}), box);
}
