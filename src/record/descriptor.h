/* A file descriptor that the recorder keeps open inside another's program.
 *
 * A program may close all its descriptors, as a daemon does, and then open a file that is given one of our numbers. So
 * each use first checks, at the cost of one fstat(), that the number still stands for the same file. The number is also
 * a high one: the kernel hands out the lowest that is free, so it is not reused between the check and the use. */
#ifndef OPL_RECORD_DESCRIPTOR_H
#define OPL_RECORD_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int number; /* -1 if it is closed */
    dev_t device;
    ino_t inode;
} descriptor;

#define NO_DESCRIPTOR ((descriptor){.number = -1})

/* Takes over what a call such as open() has just returned. For -1 it gives NO_DESCRIPTOR, and leaves errno alone. */
descriptor descriptor_keep(int opened);

/* The number to give a system call, or -1, which the call refuses, if the descriptor is no longer ours. */
int descriptor_number(const descriptor *kept);

/* Opens a lost descriptor again for writing, if `path` still names the same file. */
bool descriptor_reopen(descriptor *lost, const char *path);

/* Closes it if it is still ours. Gives 0 or an errno value. */
int descriptor_close(descriptor *kept);

#endif
