/* The output of `opledger record`: the recordings that the processes left in a folder, one after another in the order
 * of their names. Both functions give an exit status. */
#ifndef OPL_CLI_LAUNCH_JOIN_H
#define OPL_CLI_LAUNCH_JOIN_H

/* Tries the output without changing it, so that a fault shows before an hour's run and not after. */
int check_output(const char *output);

/* Sets *count to the number of recordings. With none, nothing is written. */
int join_recordings(const char *folder, const char *output, int *count);

#endif
