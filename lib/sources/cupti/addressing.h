/* Logs whether the GPU can use malloc memory. These call CUDA, so never inside a callback. */
#ifndef UM_CUPTI_ADDRESSING_H
#define UM_CUPTI_ADDRESSING_H

void um_addressing_tick(void);
void um_addressing_finish(void);

#endif
