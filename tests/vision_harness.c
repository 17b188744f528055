/* Runs the camera front end on commands from standard input: a letter, a word, and a payload. */
#include <stdio.h>
#include <stdlib.h>

#include "tinyrads_vision.h"

static tinyrads_view view;
static tinyrads_eye eye;
static tinyrads_sight sight;
static uint8_t frame[TINYRADS_FRAME_WIDTH * TINYRADS_FRAME_HEIGHT];

#define GET(object) (fread(&(object), sizeof(object), 1, stdin) == 1 || (exit(0), 0))
#define PUT(object) fwrite(&(object), sizeof(object), 1, stdout)

int main(void) {
    for (;; fflush(stdout)) {
        char command;
        uint32_t word;
        int16_t box[4];
        bool learned;
        (void)GET(command);
        (void)GET(word);
        switch (command) {
        case 'v':
            (void)GET(view);
            tinyrads_focus(&eye, &view);
            break;
        case 'e':
            (void)GET(frame);
            tinyrads_embed(&eye, &view, frame, &sight);
            PUT(sight);
            break;
        case 'w':
            tinyrads_locate(&view, &sight, word, box);
            PUT(box);
            break;
        case 'l':
            (void)GET(frame);
            learned = tinyrads_learn_reference(&eye, &view, frame, word);
            PUT(learned);
            PUT(view);
            break;
        case 'a':
            tinyrads_adapt(&eye, &view, &sight);
            PUT(view);
            break;
        case 'd':
            (void)GET(frame);
            tinyrads_disturb(frame, word);
            PUT(frame);
            break;
        default:
            return 1;
        }
    }
}
