/* Leaves out the files of a server's folder that would otherwise be counted as further ranks. */
#ifndef OPL_READ_SIDE_FILES_H
#define OPL_READ_SIDE_FILES_H

#include "read/inputs.h"

/* Moves them to `dropped`, marked `is_not_a_rank`. They stay if no better profile is given beside them. */
void drop_side_files(arena *owner, input_list *files, input_list *dropped);

#endif
