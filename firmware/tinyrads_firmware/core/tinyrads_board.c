#include "tinyrads_board.h"

#include "tinyrads_learn.h"
#include "tinyrads_port.h"
#include "tinyrads_regions.h"
#include "tinyrads_store.h"

#if defined(__SOFTFP__)
#error "The FPU is off. In platformio.ini, set build_unflags = -mfloat-abi=soft."
#endif

typedef char tinyrads_board_fits_its_plan[sizeof(tinyrads_board) <= TINYRADS_RAM_BYTES ? 1 : -1];

#define TICK_MS 100     /* between readings, at least, when the board is alone */
#define SILENCE_MS 2000 /* a host that is quiet for so long is no longer waited for */
#define LOAN_MS 600000  /* and is gone after so long: a pulled cable leaves DTR set */
#define PRESS_MS 1000   /* a brush against the button must not replace the model */

#if TINYRADS_FORECASTS
__attribute__((weak)) bool tinyrads_is_due(void) {
    return true;
}
#endif

void tinyrads_board_show(tinyrads_state state) {
    /* A fault raises the alarm pin too, and only a board that sees raises the clear pin. */
    static const uint8_t lights[] = {
        [TINYRADS_STATE_NORMAL] = TINYRADS_LIGHT_GREEN | TINYRADS_LIGHT_CLEAR_PIN,
        [TINYRADS_STATE_BESIDE] =
            TINYRADS_LIGHT_RED | TINYRADS_LIGHT_GREEN | TINYRADS_LIGHT_CLEAR_PIN,
        [TINYRADS_STATE_SUSPECT] =
            TINYRADS_LIGHT_RED | TINYRADS_LIGHT_GREEN | TINYRADS_LIGHT_CLEAR_PIN,
        [TINYRADS_STATE_ALARM] = TINYRADS_LIGHT_RED | TINYRADS_LIGHT_ALARM_PIN,
        [TINYRADS_STATE_FAULT] =
            TINYRADS_LIGHT_RED | TINYRADS_LIGHT_BLUE | TINYRADS_LIGHT_ALARM_PIN,
        [TINYRADS_STATE_LEARNING] = TINYRADS_LIGHT_BLUE,
        [TINYRADS_STATE_BUSY] = TINYRADS_LIGHT_GREEN | TINYRADS_LIGHT_BLUE,
    };
    tinyrads_port_show(lights[state]);
}

void tinyrads_board_revert(tinyrads_board *board) {
    tinyrads_start(&board->detector);
    if (tinyrads_store_load(board)) {
        tinyrads_regions_apply(board);
    }
    board->checksum = tinyrads_regions_checksum(board);
#if TINYRADS_FORECASTS
    board->latest.state = TINYRADS_STATE_BUSY;
#endif
    board->lesson.phase = TINYRADS_PHASE_NONE;
    board->gathered = 0;
    board->lent = board->unapplied = false;
}

bool tinyrads_board_keep(tinyrads_board *board) {
    if (!tinyrads_store_save(board)) {
        return false;
    }
    board->checksum = tinyrads_regions_checksum(board);
    board->lent = false;
    return true;
}

void tinyrads_board_tick(tinyrads_board *board, tinyrads_event *event) {
    board->ticked = tinyrads_port_millis();
    if (board->lesson.phase) {
        tinyrads_learn_step(board, event);
#if TINYRADS_FORECASTS
    } else if (!tinyrads_is_due()) {
        *event = board->latest;
#endif
    } else {
        tinyrads_value *reading = board->work.reading;
        tinyrads_watch(&board->detector, tinyrads_sense(reading) ? reading : 0, event);
    }
#if TINYRADS_FORECASTS
    board->latest = *event;
#endif
    tinyrads_board_show((tinyrads_state)event->state);
}

void tinyrads_board_boot(tinyrads_board *board) {
    tinyrads_board_show(TINYRADS_STATE_BUSY);
    tinyrads_board_revert(board);
    board->released = tinyrads_port_millis();
}

static void answer(tinyrads_board *board) {
    uint8_t bytes[TINYRADS_REQUEST_BYTES];
    uint32_t size = tinyrads_port_read(bytes, sizeof bytes);
    for (uint32_t n = 0; n < size; n++) {
        tinyrads_request request;
        if (tinyrads_link_take(&board->link, bytes[n], &request)) {
            tinyrads_link_reply(&board->link, tinyrads_serve(board, &request));
            board->heard = tinyrads_port_millis();
        }
    }
}

/* A lesson starts when the hand has let go. */
static void heed_button(tinyrads_board *board, uint32_t now) {
    if (tinyrads_port_button()) {
        board->pressed = now - board->released >= PRESS_MS;
        return;
    }
    if (board->pressed && !board->lent) {
        tinyrads_learn_begin(board, 0, true);
    }
    board->pressed = false;
    board->released = now;
}

void tinyrads_board_poll(tinyrads_board *board) {
    answer(board);
    uint32_t now = tinyrads_port_millis();
    uint32_t silence = now - board->heard;
    if (!tinyrads_port_host() || (board->lent && silence >= LOAN_MS)) {
        board->greeted = false;
        if (board->lent) {
            tinyrads_board_revert(board);
        }
    }
    heed_button(board, now);

    /* The camera stops USB while it takes a frame, so with a host only a request starts one. */
    if (board->lent || (board->greeted && silence < SILENCE_MS)) {
        if (now - board->ticked >= SILENCE_MS) {
            tinyrads_board_show(TINYRADS_STATE_BUSY);
        }
    } else if (now - board->ticked >= TICK_MS) {
        tinyrads_event event;
        tinyrads_board_tick(board, &event);
    }
}
