/* Learning from the board's own sensor. A build that cannot train has no lessons. */
#ifndef TINYRADS_LEARN_H
#define TINYRADS_LEARN_H

#include "tinyrads_board.h"

/* The last quarter of the gathered samples is not trained on: it sets the threshold. */
#define TINYRADS_HELD_OUT(gathered) ((gathered) / 4)

/* Start gathering `wanted` samples, 4 to TINYRADS_CAPACITY, or 0 for the usual number. */
void tinyrads_learn_begin(tinyrads_board *board, uint32_t wanted, bool alone);

/* The state is LEARNING until the lesson ends, with BUSY or, after reverting, with FAULT. */
void tinyrads_learn_step(tinyrads_board *board, tinyrads_event *event);

/* The mean and the variance of one feature over the gathered samples. */
void tinyrads_learn_moments(const tinyrads_board *board, uint32_t feature, float moments[2]);

/* Set the int8 ranges and one arithmetic's threshold from the gathered samples, and give the
 * histogram of the held-out scores. */
void tinyrads_learn_calibrate(tinyrads_board *board, bool int8, uint16_t counts[TINYRADS_BINS]);

#endif
