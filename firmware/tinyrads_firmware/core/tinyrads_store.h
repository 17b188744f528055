/* The model in flash. It lies in one of two slots, and a save goes to the other, header last:
 * whenever the power fails, the newest whole slot is the old model or the new. */
#ifndef TINYRADS_STORE_H
#define TINYRADS_STORE_H

#include "tinyrads_board.h"

/* Fill the model's regions from flash. False, with nothing changed, if no slot is ours. */
bool tinyrads_store_load(tinyrads_board *board);

/* False if the flash does not read back what was written. */
bool tinyrads_store_save(tinyrads_board *board);

#endif
