/* The output of `opledger record`: the recordings that the processes left in a folder, one after another in the order
 * of their names. */
#ifndef OPL_CLI_LAUNCH_JOIN_H
#define OPL_CLI_LAUNCH_JOIN_H

/* Sets *count to the number of recordings. With none, nothing is written. Gives an exit status. */
int join_recordings(const char *folder, const char *output, int *count);

#endif
