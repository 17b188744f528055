/* Lets the tests call the bare network: natively over a pipe, or in an emulator through serve(). */
#include "tinyrads_net.h"

enum { INIT, TO_Q8, FORWARD_Q8, FROM_Q8, FORWARD, TRAIN, GET, SET, RESET, RATE, WIDEN, QUANTIZE };

/* Fences show a write just outside the state, which in assembly no sanitizer sees. */
struct {
    uint32_t before[8];
    tinyrads_net net;
    uint32_t after[8];
} fenced;
volatile uint32_t state_bytes = sizeof(tinyrads_net);

/* A request is a job, then for weights the first and their count. */
__attribute__((noinline)) void serve(const uint32_t request[3], const void *in, void *out) {
    tinyrads_net *net = &fenced.net;
    const float *floats = (uintptr_t)in % sizeof(float) ? 0 : in;
    switch (request[0]) {
    case INIT:
        for (uint32_t n = 0; n < state_bytes; n++) {
            ((volatile uint8_t *)net)[n] = 0xFF;
        }
        tinyrads_init(net);
        break;
    case TO_Q8: tinyrads_to_q8(net, floats, out); break;
    case FORWARD_Q8: tinyrads_forward_q8(net, in, out); break;
    case FROM_Q8: tinyrads_from_q8(net, in, out); break;
#if TINYRADS_TRAINABLE
    case FORWARD: tinyrads_forward(net, floats, out); break;
    case TRAIN:
        *(float *)out = tinyrads_train_pairs(net, floats, floats + TINYRADS_BATCH * TINYRADS_INPUTS);
        break;
    case GET: tinyrads_get_weights(net, request[1], request[2], out); break;
    case SET: tinyrads_set_weights(net, request[1], request[2], floats); break;
    case RESET: tinyrads_reset_optimizer(net); break;
    case RATE: net->rate = *floats; break;
    case WIDEN:
        for (uint32_t n = 0; n < 2 * (TINYRADS_LAYERS + 1); n++) {
            ((float *)out)[n] = floats[TINYRADS_INPUTS + n];
        }
        tinyrads_widen_ranges(net, floats, out);
        break;
    case QUANTIZE: tinyrads_quantize(net, floats); break;
#endif
    }
}

#ifdef NATIVE
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    struct {
        uint32_t request[3], in_bytes, out_bytes;
    } header;
    while (fread(&header, sizeof header, 1, stdin)) {
        char *in = malloc(header.in_bytes), *out = malloc(header.out_bytes);
        if (fread(in, 1, header.in_bytes, stdin) != header.in_bytes) {
            return 1;
        }
        serve(header.request, in, out);
        fwrite(out, 1, header.out_bytes, stdout);
        fflush(stdout);
        free(in);
        free(out);
    }
    return 0;
}
#else
uint32_t request[3], input[ROOM], output[ROOM];

/* Keeps the linker from dropping what only the emulator uses. */
void entry(void) {
    serve(request, input, output);
}
#endif
