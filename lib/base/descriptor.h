/* Descriptors in the host's table. */
#ifndef UM_BASE_DESCRIPTOR_H
#define UM_BASE_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/types.h>

/* A high, close-on-exec descriptor. The host may close or reuse it: check before each use. */
struct um_descriptor {
    int number; /* -1 for none */
    dev_t device;
    ino_t inode;
};

/* The lowest number that we use. */
int um_descriptor_floor(void);

/* Takes ownership of `number`, which may be -1, and moves it to a high number. */
struct um_descriptor um_descriptor_adopt(int number);

/* Remembers which file `number` refers to now, without moving it. */
struct um_descriptor um_descriptor_identify(int number);
bool um_descriptor_is_intact(const struct um_descriptor *descriptor);

/* Closes the descriptor only if it still refers to our file. */
void um_descriptor_close(struct um_descriptor *descriptor);

#endif
