#include "tinyrads_learn.h"

#include "tinyrads_bytes.h"
#include "tinyrads_port.h"
#include "tinyrads_regions.h"

#if TINYRADS_TRAINABLE

#define USUAL_SAMPLES (TINYRADS_FRAMES ? 96 : 256)
#define SETTLE_READINGS 4 /* for the hand to leave, and the exposure to settle */
#define REFERENCE_FRAMES 8
#define MOST_MISSES 25 /* in a row: ten seconds of a camera's */

static tinyrads_value *sample_at(tinyrads_board *board, uint32_t n) {
    return board->samples + n * TINYRADS_INPUTS;
}

static void enter(tinyrads_lesson *lesson, tinyrads_phase phase) {
    lesson->phase = phase;
    lesson->step = 0;
}

void tinyrads_learn_begin(tinyrads_board *board, uint32_t wanted, bool alone) {
    wanted = wanted ? wanted : tinyrads_min(USUAL_SAMPLES, TINYRADS_CAPACITY);
    board->lesson = (tinyrads_lesson){TINYRADS_PHASE_SETTLE, 0, wanted, 0, alone};
    board->gathered = 0;
}

void tinyrads_learn_moments(const tinyrads_board *board, uint32_t feature, float moments[2]) {
    float mean = 0.0f, squares = 0.0f; /* by Welford's method, which a large mean cannot spoil */
    for (uint32_t n = 0; n < board->gathered; n++) {
        float value = board->samples[n * TINYRADS_INPUTS + feature], change = value - mean;
        mean += change / (float)(n + 1);
        squares += change * (value - mean);
    }
    moments[0] = mean;
    moments[1] = squares / (float)board->gathered;
}

/* The twin of ThresholdRule, on scores that are rounded up to the end of their bins. */
static float threshold(const tinyrads_settings *settings, const uint16_t *counts, uint32_t total) {
    float allowed = settings->false_alarm_rate * (float)(total + 1);
    uint32_t bin = TINYRADS_BINS - 1, above = counts[bin];
    while (above < total && (above == 0 || (float)(above + 1) <= allowed)) {
        above += counts[--bin];
    }
    tinyrads_word end = {(TINYRADS_FIRST_BIN + bin + 1) << TINYRADS_BIN_SHIFT};
    float limit = settings->margin * end.number;
    return limit > settings->least_threshold ? limit : settings->least_threshold;
}

void tinyrads_learn_calibrate(tinyrads_board *board, bool int8, uint16_t counts[TINYRADS_BINS]) {
    tinyrads_detector *detector = &board->detector;
    tinyrads_settings *settings = &detector->settings;
    for (uint32_t n = 0; n < sizeof settings->ranges / sizeof(float); n++) {
        settings->ranges[n] = n % 2 ? -TINYRADS_UNSEEN : TINYRADS_UNSEEN;
    }
    for (uint32_t n = 0; n < board->gathered; n++) {
        tinyrads_scale(settings, sample_at(board, n), detector->x);
        tinyrads_widen_ranges(&detector->net, detector->x, settings->ranges);
    }
    tinyrads_regions_apply(board);

    uint32_t total = TINYRADS_HELD_OUT(board->gathered);
    __builtin_memset(counts, 0, TINYRADS_BINS * sizeof *counts);
    for (uint32_t n = board->gathered - total; n < board->gathered; n++) {
        tinyrads_verdict verdict;
        (int8 ? tinyrads_score : tinyrads_score_float)(detector, sample_at(board, n), &verdict);
        uint32_t bin = (tinyrads_word){.number = verdict.score}.bits >> TINYRADS_BIN_SHIFT;
        bin -= tinyrads_min(bin, TINYRADS_FIRST_BIN);
        counts[tinyrads_min(bin, TINYRADS_BINS - 1)]++;
    }
    *(int8 ? &settings->int8_threshold : &settings->float_threshold) =
        threshold(settings, counts, total);
}

static void keep_sample(tinyrads_board *board, const tinyrads_value *sample) {
    __builtin_memcpy(sample_at(board, board->gathered++), sample, TINYRADS_INPUTS * sizeof *sample);
}

#if TINYRADS_FRAMES

/* Keep a frame's tiles, or return its fault. One person or tram among the samples would lift
 * the threshold above all others. */
static uint8_t keep_frame(tinyrads_board *board, const uint8_t *frame) {
    tinyrads_detector *detector = &board->detector;
    tinyrads_embed(&detector->eye, &detector->view, frame, &detector->sight);
    if (detector->sight.fault) {
        return detector->sight.fault;
    }
    tinyrads_scale(&detector->settings, detector->sight.tiles, detector->x);
    for (uint32_t i = 0; i < TINYRADS_INPUTS; i++) {
        if (detector->x[i] > 1.5f * detector->settings.least_threshold) {
            return TINYRADS_TROUBLE_OCCUPIED;
        }
    }
    keep_sample(board, detector->sight.tiles);
    return 0;
}

/* Use one frame; returns its fault. A disturbed copy teaches what a knock or a cloud does. */
static uint8_t use_reading(tinyrads_board *board, uint8_t *frame) {
    tinyrads_detector *detector = &board->detector;
    tinyrads_lesson *lesson = &board->lesson;
    if (tinyrads_is_frozen(detector, frame)) {
        return TINYRADS_TROUBLE_FROZEN;
    }
    if (lesson->phase == TINYRADS_PHASE_REFERENCE) {
        if (!tinyrads_learn_reference(&detector->eye, &detector->view, frame, lesson->step)) {
            return TINYRADS_FAULT_COVERED;
        }
        if (++lesson->step == REFERENCE_FRAMES) {
            tinyrads_focus(&detector->eye, &detector->view);
            enter(lesson, TINYRADS_PHASE_GATHER);
        }
        return 0;
    }
    uint8_t fault = keep_frame(board, frame);
    if (!fault && board->gathered < lesson->wanted) {
        tinyrads_disturb(frame, board->gathered);
        keep_frame(board, frame);
    }
    return fault;
}

static void fit_scaler(tinyrads_board *board) {
    (void)board; /* tiles mean the same in every scene */
}

#else

static uint8_t use_reading(tinyrads_board *board, const float *sample) {
    for (uint32_t i = 0; i < TINYRADS_INPUTS; i++) {
        if (sample[i] - sample[i] != 0.0f) {
            return TINYRADS_TROUBLE_NOT_FINITE;
        }
    }
    keep_sample(board, sample);
    return 0;
}

/* The twin of Scaler.standard. */
static void fit_scaler(tinyrads_board *board) {
    for (uint32_t i = 0; i < TINYRADS_INPUTS; i++) {
        float moments[2];
        tinyrads_learn_moments(board, i, moments);
        float deviation = __builtin_sqrtf(moments[1]);
        board->detector.settings.offset[i] = moments[0];
        board->detector.settings.gain[i] = deviation > 1e-30f ? 1.0f / deviation : 1.0f;
    }
}

#endif

static tinyrads_state gather(tinyrads_board *board, uint8_t *fault) {
    tinyrads_lesson *lesson = &board->lesson;
    if (!tinyrads_sense(board->work.reading)) {
        *fault = TINYRADS_TROUBLE_NO_READING;
    } else if (lesson->phase != TINYRADS_PHASE_SETTLE) {
        *fault = use_reading(board, board->work.reading);
    } else if (++lesson->step == SETTLE_READINGS) {
        enter(lesson, TINYRADS_FRAMES ? TINYRADS_PHASE_REFERENCE : TINYRADS_PHASE_GATHER);
    }
    lesson->misses = *fault ? lesson->misses + 1 : 0;
    if (lesson->misses == MOST_MISSES) {
        return TINYRADS_STATE_FAULT;
    }
    if (board->gathered < lesson->wanted) {
        return TINYRADS_STATE_LEARNING;
    }
    if (!lesson->alone) {
        return TINYRADS_STATE_BUSY;
    }
    fit_scaler(board);
    tinyrads_reset_optimizer(&board->detector.net);
    board->detector.net.epsilon = TINYRADS_EPSILON;
    enter(lesson, TINYRADS_PHASE_TRAIN);
    return TINYRADS_STATE_LEARNING;
}

static tinyrads_state train(tinyrads_board *board, uint8_t *fault) {
    tinyrads_detector *detector = &board->detector;
    uint32_t epoch = board->lesson.step++, epochs = TINYRADS_LESSON_EPOCHS;
    if (epoch < epochs) {
        uint32_t count = board->gathered - TINYRADS_HELD_OUT(board->gathered);
        detector->net.rate = TINYRADS_RATE * (1.0f - TINYRADS_ANNEAL * (float)epoch / (float)epochs);
        if (tinyrads_train_epoch(detector, board->samples, count, epoch) < TINYRADS_UNSEEN) {
            return TINYRADS_STATE_LEARNING;
        }
    } else {
        uint16_t counts[TINYRADS_BINS];
        tinyrads_learn_calibrate(board, false, counts);
        tinyrads_learn_calibrate(board, true, counts);
        if (!counts[TINYRADS_BINS - 1] && tinyrads_board_keep(board)) {
            return TINYRADS_STATE_BUSY;
        }
    }
    *fault = TINYRADS_TROUBLE_NOT_LEARNED;
    return TINYRADS_STATE_FAULT;
}

void tinyrads_learn_step(tinyrads_board *board, tinyrads_event *event) {
    *event = (tinyrads_event){0};
    bool training = board->lesson.phase == TINYRADS_PHASE_TRAIN;
    event->state = (training ? train : gather)(board, &event->verdict.fault);
    if (event->state == TINYRADS_STATE_FAULT) {
        tinyrads_board_revert(board);
    } else if (event->state == TINYRADS_STATE_BUSY) {
        enter(&board->lesson, TINYRADS_PHASE_NONE);
    }
}

#else

void tinyrads_learn_begin(tinyrads_board *board, uint32_t wanted, bool alone) {
    (void)board, (void)wanted, (void)alone;
}

void tinyrads_learn_step(tinyrads_board *board, tinyrads_event *event) {
    (void)board, (void)event;
}

#endif
