/* One capture often lies in a folder in several forms. Reading two of them would count it twice. */
#ifndef OPL_READ_FORMS_H
#define OPL_READ_FORMS_H

#include "read/inputs.h"

/* Keeps the richest form of each capture. */
void drop_poorer_forms(arena *owner, input_list *files, input_list *dropped);

#endif
