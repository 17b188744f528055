/* What each request does. docs/protocol.md in the tinyrads repository gives the bytes. */
#include "tinyrads_board.h"
#include "tinyrads_bytes.h"
#include "tinyrads_learn.h"
#include "tinyrads_port.h"
#include "tinyrads_regions.h"

static uint32_t word(const tinyrads_request *request, uint32_t n) {
    return tinyrads_get32(request->body + 4 * n);
}

static bool within(uint32_t first, uint32_t count, uint32_t limit) {
    return first <= limit && count <= limit - first;
}

static tinyrads_status say(tinyrads_board *board, const void *data, uint32_t size) {
    __builtin_memcpy(tinyrads_link_extend(&board->link, size), data, size);
    return TINYRADS_STATUS_OK;
}

/* The host is about to change the model. Until it saves, the change lasts only while it stays. */
static void lend(tinyrads_board *board) {
    if (board->lesson.phase) {
        tinyrads_board_revert(board);
    }
    if (!board->lent) {
        tinyrads_board_show(TINYRADS_STATE_BUSY);
    }
    board->lent = true;
}

static tinyrads_status hello(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    if (board->lent) {
        tinyrads_board_revert(board);
    }
    board->greeted = true;
    uint32_t gathered = board->lesson.phase ? 0 : board->gathered;
    uint32_t facts[] = {TINYRADS_VERSION, TINYRADS_FINGERPRINT, TINYRADS_BUILD,
                        board->checksum,  TINYRADS_CAPACITY,    gathered,
                        TINYRADS_WEIGHTS, TINYRADS_INPUTS,      TINYRADS_FRAMES};
    say(board, facts, sizeof facts);
    return say(board, TINYRADS_BANNER, tinyrads_min(sizeof TINYRADS_BANNER - 1, 200));
}

static tinyrads_status read_region(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t region = request->argument, offset = word(request, 0), size = word(request, 1);
    if (region == TINYRADS_REGION_SAMPLES || region == TINYRADS_REGION_VIEW) {
        return TINYRADS_STATUS_PRIVATE;
    }
    if (size > TINYRADS_READ_BYTES || !tinyrads_region_holds(board, region, offset, size)) {
        return TINYRADS_STATUS_MALFORMED;
    }
    tinyrads_region_read(board, region, offset, tinyrads_link_extend(&board->link, size), size);
    return TINYRADS_STATUS_OK;
}

static tinyrads_status write_region(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t region = request->argument, offset = word(request, 0), size = request->size - 4;
    if (!tinyrads_region_holds(board, region, offset, size)) {
        return TINYRADS_STATUS_MALFORMED;
    }
    lend(board);
    tinyrads_region_write(board, region, offset, request->body + 4, size);
    board->unapplied |= region < TINYRADS_MODEL_REGIONS;
    if (region == TINYRADS_REGION_SAMPLES) {
        board->gathered = 0;
    }
    return TINYRADS_STATUS_OK;
}

static tinyrads_status check(tinyrads_board *board, const tinyrads_request *request) {
    if (!tinyrads_region_holds(board, request->argument, 0, word(request, 0))) {
        return TINYRADS_STATUS_MALFORMED;
    }
    uint32_t crc = tinyrads_region_crc(board, request->argument, word(request, 0), 0);
    return say(board, &crc, sizeof crc);
}

static tinyrads_status apply(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    lend(board);
    tinyrads_regions_apply(board);
#if TINYRADS_TRAINABLE
    tinyrads_reset_optimizer(&board->detector.net);
#endif
#if TINYRADS_PACKS
    tinyrads_exchange_reset(&board->work.exchange, &board->detector.net);
#endif
    return TINYRADS_STATUS_OK;
}

static tinyrads_status save(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    lend(board);
    return tinyrads_board_keep(board) ? say(board, &board->checksum, sizeof board->checksum)
                                      : TINYRADS_STATUS_FLASH_FAILED;
}

static tinyrads_status score(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t first = word(request, 0), count = word(request, 1);
    if (!within(first, count, TINYRADS_CAPACITY) ||
        count > TINYRADS_READ_BYTES / sizeof(tinyrads_verdict)) {
        return TINYRADS_STATUS_MALFORMED;
    }
    for (uint32_t n = first; n < first + count; n++) {
        tinyrads_verdict verdict;
        const tinyrads_value *sample = board->samples + n * TINYRADS_INPUTS;
#if TINYRADS_TRAINABLE
        (request->argument ? tinyrads_score : tinyrads_score_float)(&board->detector, sample,
                                                                    &verdict);
#else
        tinyrads_score(&board->detector, sample, &verdict);
#endif
        say(board, &verdict, sizeof verdict);
    }
    return TINYRADS_STATUS_OK;
}

static tinyrads_status see(tinyrads_board *board, const tinyrads_request *request) {
    tinyrads_verdict verdict;
    tinyrads_judge(&board->detector, board->work.reading, request->argument, &verdict);
    say(board, &verdict, sizeof verdict);
#if TINYRADS_FRAMES
    say(board, &board->detector.sight, sizeof board->detector.sight);
#endif
    return TINYRADS_STATUS_OK;
}

static tinyrads_status tick(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    tinyrads_event event;
    tinyrads_board_tick(board, &event);
    say(board, &event, sizeof event);
    return say(board, &board->gathered, sizeof board->gathered);
}

static tinyrads_status capture(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    return tinyrads_sense(board->work.reading) ? TINYRADS_STATUS_OK : TINYRADS_STATUS_NO_SENSOR;
}

#if TINYRADS_TRAINABLE

static tinyrads_status train(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t first = word(request, 0), count = word(request, 1), seed = word(request, 2);
    if (!within(first, count, TINYRADS_CAPACITY)) {
        return TINYRADS_STATUS_MALFORMED;
    }
    lend(board);
    board->unapplied = true;
    board->detector.net.rate = (tinyrads_word){word(request, 3)}.number;
    board->detector.net.epsilon = (tinyrads_word){word(request, 4)}.number;
    const tinyrads_value *samples = board->samples + first * TINYRADS_INPUTS;
    float loss = tinyrads_train_epoch(&board->detector, samples, count, seed);
    return say(board, &loss, sizeof loss);
}

static tinyrads_status gather(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t wanted = word(request, 0);
    if (wanted > TINYRADS_CAPACITY || (wanted && !TINYRADS_HELD_OUT(wanted))) {
        return TINYRADS_STATUS_MALFORMED;
    }
    lend(board);
    tinyrads_learn_begin(board, wanted, request->argument);
    return TINYRADS_STATUS_OK;
}

static tinyrads_status moments(tinyrads_board *board, const tinyrads_request *request) {
    uint32_t first = word(request, 0), count = word(request, 1);
    if (!within(first, count, TINYRADS_INPUTS) || count > TINYRADS_READ_BYTES / 8) {
        return TINYRADS_STATUS_MALFORMED;
    }
    for (uint32_t feature = first; feature < first + count; feature++) {
        float pair[2];
        tinyrads_learn_moments(board, feature, pair);
        say(board, pair, sizeof pair);
    }
    return TINYRADS_STATUS_OK;
}

static tinyrads_status calibrate(tinyrads_board *board, const tinyrads_request *request) {
    uint16_t counts[TINYRADS_BINS];
    lend(board);
    tinyrads_learn_calibrate(board, request->argument, counts);
    return say(board, counts, sizeof counts);
}

#endif

#if TINYRADS_PACKS

static tinyrads_status pack(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    tinyrads_exchange_pack(&board->work.exchange, &board->detector.net);
    return TINYRADS_STATUS_OK;
}

static tinyrads_status unpack(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    lend(board);
    board->unapplied = true;
    tinyrads_exchange_unpack(&board->work.exchange, &board->detector.net);
    return TINYRADS_STATUS_OK;
}

#endif

#if TINYRADS_FORECASTS

/* Count the cycles that the first sample takes as the next reading. */
static tinyrads_status probe(tinyrads_board *board, const tinyrads_request *request) {
    (void)request;
    tinyrads_verdict verdict;
    lend(board);
    uint32_t cycles = tinyrads_port_cycles();
    tinyrads_score(&board->detector, board->samples, &verdict);
    cycles = tinyrads_port_cycles() - cycles;
    return say(board, &cycles, sizeof cycles);
}

#else

/* Run one job of the bare network on the first samples, and count its cycles. */
static tinyrads_status probe(tinyrads_board *board, const tinyrads_request *request) {
    tinyrads_detector *detector = &board->detector;
    tinyrads_net *net = &detector->net;
    lend(board);
    tinyrads_scale(&detector->settings, board->samples, detector->x);
    tinyrads_to_q8(net, detector->x, detector->q_in);
#if TINYRADS_TRAINABLE
    for (uint32_t at = 0; at < TINYRADS_BATCH * TINYRADS_INPUTS; at += TINYRADS_INPUTS) {
        tinyrads_scale(&detector->settings, board->samples + at, detector->batch + at);
    }
    net->rate = TINYRADS_RATE;
    net->epsilon = TINYRADS_EPSILON;
#endif
    uint32_t start = tinyrads_port_cycles();
    switch (request->argument) {
    case TINYRADS_JOB_FORWARD_Q8: tinyrads_forward_q8(net, detector->q_in, detector->q_out); break;
#if TINYRADS_TRAINABLE
    case TINYRADS_JOB_FORWARD: tinyrads_forward(net, detector->x, detector->y); break;
    case TINYRADS_JOB_TRAIN_STEP: tinyrads_train_step(net, detector->batch); break;
#endif
    default: return TINYRADS_STATUS_UNSUPPORTED;
    }
    uint32_t cycles = tinyrads_port_cycles() - start;
    if (request->argument == TINYRADS_JOB_FORWARD_Q8) {
        tinyrads_from_q8(net, detector->q_out, detector->y);
    }
    return say(board, &cycles, sizeof cycles);
}

#endif

enum needs {
    APPLIED = 1,  /* a model that is not half changed */
    GATHERED = 2, /* samples of the board's own */
    SUPPLIED = 4  /* no such samples: what it gives would give them away */
};

static const struct command {
    tinyrads_status (*run)(tinyrads_board *board, const tinyrads_request *request);
    uint8_t words; /* in the body, at least */
    uint8_t needs;
} commands[] = {
    [TINYRADS_OPCODE_HELLO] = {hello, 0, 0},
    [TINYRADS_OPCODE_READ] = {read_region, 2, 0},
    [TINYRADS_OPCODE_WRITE] = {write_region, 1, 0},
    [TINYRADS_OPCODE_CHECK] = {check, 1, 0},
    [TINYRADS_OPCODE_APPLY] = {apply, 0, 0},
    [TINYRADS_OPCODE_SAVE] = {save, 0, APPLIED},
    [TINYRADS_OPCODE_SCORE] = {score, 2, APPLIED | SUPPLIED},
    [TINYRADS_OPCODE_SEE] = {see, 0, APPLIED},
    [TINYRADS_OPCODE_TICK] = {tick, 0, APPLIED},
    [TINYRADS_OPCODE_CAPTURE] = {capture, 0, 0},
#if TINYRADS_TRAINABLE
    [TINYRADS_OPCODE_TRAIN] = {train, 5, 0},
    [TINYRADS_OPCODE_GATHER] = {gather, 1, 0},
    [TINYRADS_OPCODE_MOMENTS] = {moments, 2, GATHERED},
    [TINYRADS_OPCODE_CALIBRATE] = {calibrate, 0, GATHERED},
#endif
    [TINYRADS_OPCODE_PROBE] = {probe, 0, APPLIED | SUPPLIED},
#if TINYRADS_PACKS
    [TINYRADS_OPCODE_PACK] = {pack, 0, 0},
    [TINYRADS_OPCODE_UNPACK] = {unpack, 0, 0},
#endif
};

tinyrads_status tinyrads_serve(tinyrads_board *board, const tinyrads_request *request) {
    if (request->opcode >= sizeof commands / sizeof *commands || !commands[request->opcode].run) {
        return TINYRADS_STATUS_UNSUPPORTED;
    }
    const struct command *command = &commands[request->opcode];
    if (!board->greeted && request->opcode != TINYRADS_OPCODE_HELLO) {
        return TINYRADS_STATUS_STRANGER; /* it has restarted, and the host must know */
    }
    if (request->size < 4u * command->words) {
        return TINYRADS_STATUS_MALFORMED;
    }
    if (command->needs & APPLIED && board->unapplied) {
        return TINYRADS_STATUS_UNAPPLIED;
    }
    if (command->needs & GATHERED && (!board->gathered || board->lesson.phase)) {
        return TINYRADS_STATUS_NO_SAMPLES;
    }
    if (command->needs & SUPPLIED && board->gathered) {
        return TINYRADS_STATUS_PRIVATE;
    }
    return command->run(board, request);
}
