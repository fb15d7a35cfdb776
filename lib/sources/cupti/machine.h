/* Asks the driver what kind of machine this is, and logs the answers once. */
#ifndef UM_CUPTI_MACHINE_H
#define UM_CUPTI_MACHINE_H

#include <stdbool.h>

/* Looks up the driver's functions. They may be called only outside its callbacks. */
void um_machine_attach(void);

/* Also false while the driver has not started. */
bool um_machine_has_gpu(void);

void um_machine_describe(void);

/* Logs the answers at the end, from the system's files if the driver cannot give them. */
void um_machine_finish(void);

#endif
