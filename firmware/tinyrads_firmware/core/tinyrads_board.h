/* A board: a detector that watches by itself, learns, and answers a host. */
#ifndef TINYRADS_BOARD_H
#define TINYRADS_BOARD_H

#include "tinyrads_exchange.h"
#include "tinyrads_link.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tinyrads_phase {
    TINYRADS_PHASE_NONE,
    TINYRADS_PHASE_SETTLE,
    TINYRADS_PHASE_REFERENCE,
    TINYRADS_PHASE_GATHER,
    TINYRADS_PHASE_TRAIN
} tinyrads_phase;

/* Learning goes a reading or an epoch at a time, so that the board goes on answering. */
typedef struct tinyrads_lesson {
    tinyrads_phase phase;
    uint32_t step;   /* within the phase */
    uint32_t wanted; /* samples */
    uint32_t misses; /* faulty readings in a row */
    bool alone;      /* after gathering, train, calibrate and save */
} tinyrads_lesson;

typedef struct tinyrads_board {
    tinyrads_detector detector;
    tinyrads_link link;
    tinyrads_lesson lesson;
#if TINYRADS_FORECASTS
    tinyrads_event latest; /* which stands until the next reading is due */
#endif
    uint32_t checksum; /* of the model that a restart would load */
    uint32_t gathered; /* samples from the board's own sensor: these never leave it */
    uint32_t heard, ticked, released; /* when, in ms: a request, a tick, the button last up */
    bool greeted;   /* a host has said HELLO, and has not left */
    bool pressed;   /* the button has been held long enough */
    bool lent;      /* the host has changed the model, and not saved it */
    bool unapplied; /* the int8 network or the eye lags behind those changes */
    union {
        uint32_t aligned;
        tinyrads_value reading[TINYRADS_READING];
#if TINYRADS_PACKS
        tinyrads_exchange exchange; /* a round takes no readings */
#endif
    } work;
    tinyrads_value samples[TINYRADS_CAPACITY * TINYRADS_INPUTS];
} tinyrads_board;

/* A port calls these two, on a board that is all zeros at first: once, and for ever. */
void tinyrads_board_boot(tinyrads_board *board);
void tinyrads_board_poll(tinyrads_board *board);

/* The rest is for the core itself. */

/* Go back to the saved model, or else the built-in one, and drop any lesson. */
void tinyrads_board_revert(tinyrads_board *board);

/* Save the model in hand. */
bool tinyrads_board_keep(tinyrads_board *board);

/* Watch one reading, or take one step of a lesson, and show the state. */
void tinyrads_board_tick(tinyrads_board *board, tinyrads_event *event);

void tinyrads_board_show(tinyrads_state state);

tinyrads_status tinyrads_serve(tinyrads_board *board, const tinyrads_request *request);

#ifdef __cplusplus
}
#endif

#endif
