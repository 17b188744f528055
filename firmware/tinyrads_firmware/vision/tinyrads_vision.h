/* The camera front end: from a grey frame to 100 numbers that say what is new on the track.
 *
 * Integers only, and bit for bit equal to the Python package tinyrads.vision. A frame is
 * TINYRADS_FRAME_WIDTH x TINYRADS_FRAME_HEIGHT bytes, row by row. A cell is 4 x 4 pixels.
 */
#ifndef TINYRADS_VISION_H
#define TINYRADS_VISION_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TINYRADS_FRAME_WIDTH 320
#define TINYRADS_FRAME_HEIGHT 240
#define TINYRADS_TILES 100

#define TINYRADS_COLUMNS 80
#define TINYRADS_ROWS 60
#define TINYRADS_CELLS (TINYRADS_COLUMNS * TINYRADS_ROWS)
#define TINYRADS_OBJECTS 4 /* objects on the track whose boxes a sight keeps */

/* Why a frame cannot be judged. */
typedef enum tinyrads_fault {
    TINYRADS_FAULT_NONE = 0,
    TINYRADS_FAULT_DARK = 1,
    TINYRADS_FAULT_DAZZLED = 2,
    TINYRADS_FAULT_COVERED = 3,    /* no contrast */
    TINYRADS_FAULT_LOST = 4,       /* the frame does not show the learned scene */
    TINYRADS_FAULT_TURNED = 5,     /* too much of the zone is out of the frame */
    TINYRADS_FAULT_UNREADABLE = 6  /* for whoever supplies frames: there was none */
} tinyrads_fault;

/* All that is learned of a scene, a byte per cell. Any content is safe to use. */
typedef struct tinyrads_view {
    uint8_t reference[TINYRADS_CELLS]; /* the empty scene */
    uint8_t tiles[TINYRADS_CELLS];     /* the zone: a tile's number, or 255 outside */
    uint8_t slack[TINYRADS_CELLS];     /* grey levels by which an edge wavers */
    int8_t drift[TINYRADS_CELLS];      /* quarter grey levels that adaptation has added */
} tinyrads_view;

/* In cells of the view. Right and bottom lie just outside, so all zeros is no box. */
typedef struct tinyrads_box {
    uint8_t left, top, right, bottom;
} tinyrads_box;

/* Where the view lies in a frame: x and then y, in 1/4096 pixel, each as a + b u + c v,
 * where u and v count cells from the middle of the view. */
typedef struct tinyrads_pose {
    int32_t terms[6];
} tinyrads_pose;

/* What one frame shows. */
typedef struct tinyrads_sight {
    uint8_t tiles[TINYRADS_TILES]; /* how much is new in each tile of the zone */
    uint8_t fault;                 /* a tinyrads_fault; if set, the tiles mean nothing */
    uint8_t beside;                /* how many objects stand beside the track */
    uint8_t reserved[2];
    tinyrads_pose pose;
    tinyrads_box objects[TINYRADS_OBJECTS]; /* on the track, the strongest first */
    tinyrads_box bystander;                 /* the strongest beside it */
} tinyrads_sight;

/* The types from here to tinyrads_eye are public only so that a caller can allocate one. */

#define TINYRADS_SKETCH_COLUMNS 20
#define TINYRADS_SKETCH_ROWS 15
#define TINYRADS_REACH 6 /* of the search for a shift, in sketch cells each way */
#define TINYRADS_LANDMARKS 166 /* at most, rounded up to an even number */
#define TINYRADS_PROBES (TINYRADS_CELLS * 15 / 100)

typedef struct tinyrads_landmark {
    int8_t u, v;
    uint8_t grey;
    int16_t across, down, leeway; /* the slopes, and the error that halves its say */
} tinyrads_landmark;

typedef struct tinyrads_aligning {
    uint8_t cells[TINYRADS_CELLS];
    uint8_t sketch[(TINYRADS_SKETCH_ROWS + 2 * TINYRADS_REACH) *
                   (TINYRADS_SKETCH_COLUMNS + 2 * TINYRADS_REACH)];
    int16_t terms[TINYRADS_LANDMARKS / 2][8][2]; /* six slopes, error and say, two by two */
    uint8_t known[TINYRADS_LANDMARKS], found[TINYRADS_LANDMARKS];
    uint8_t shown[TINYRADS_LANDMARKS]; /* the landmarks that lie in the frame */
} tinyrads_aligning;

typedef struct tinyrads_comparing {
    uint8_t seen[TINYRADS_CELLS];     /* odd, or 0 where the frame does not show the cell */
    uint8_t expected[TINYRADS_CELLS]; /* the reference in the light of the frame */
    uint8_t change[TINYRADS_CELLS];   /* percent */
    union {
        struct {
            uint8_t known[TINYRADS_PROBES], found[TINYRADS_PROBES], block[TINYRADS_PROBES];
            uint16_t cell[TINYRADS_PROBES];
        } probes;
        uint16_t runs[TINYRADS_CELLS / 2]; /* the first cell of each stretch of a blob */
    } lists;
    int32_t gain, noise, shake;
} tinyrads_comparing;

/* What is derived from a view, and scratch memory. */
typedef struct tinyrads_eye {
    uint8_t sketches[2][TINYRADS_SKETCH_ROWS * TINYRADS_SKETCH_COLUMNS];
    tinyrads_landmark wide[TINYRADS_LANDMARKS], fine[TINYRADS_LANDMARKS];
    int32_t zone; /* cells */
    union {
        tinyrads_aligning aligning;
        tinyrads_comparing comparing;
    } work;
} tinyrads_eye;

/* Call after the view changes. */
void tinyrads_focus(tinyrads_eye *eye, const tinyrads_view *view);

/* The sight depends on the view and the frame alone. */
void tinyrads_embed(tinyrads_eye *eye, const tinyrads_view *view, const uint8_t *frame,
                    tinyrads_sight *sight);

/* The x, y, width and height, in the frame, of what was seen in a tile. */
void tinyrads_locate(const tinyrads_view *view, const tinyrads_sight *sight, uint32_t tile,
                     int16_t box[4]);

/* The same for any box of the view, such as a sight's bystander. */
void tinyrads_outline(const tinyrads_pose *pose, tinyrads_box cells, int16_t box[4]);

/* Learn the scene from frames n = 0, 1, ..., keeping the zone. Returns false, and learns
 * nothing, if the frame has a fault: offer another with the same n. Focus afterwards. */
bool tinyrads_learn_reference(tinyrads_eye *eye, tinyrads_view *view, const uint8_t *frame,
                              uint32_t n);

/* Shift and re-light a frame a little, in place, to make a training copy of it. */
void tinyrads_disturb(uint8_t *frame, uint32_t seed);

/* Follow daylight and weather by one small step. Call right after tinyrads_embed, and only if
 * the detector judged the frame normal. The eye stays focused. */
void tinyrads_adapt(tinyrads_eye *eye, tinyrads_view *view, const tinyrads_sight *sight);

#ifdef __cplusplus
}
#endif

#endif
