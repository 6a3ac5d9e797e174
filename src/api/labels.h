/* Reads the traces that lend labels: that of --labels-from, and a server's graph captures among the inputs. */
#ifndef OPL_API_LABELS_H
#define OPL_API_LABELS_H

#include "api/pipeline.h"

/* Those that are known by their paths. Only the first call reads anything. */
void read_labels(opl_run *handle);

/* For a file that was not asked for, so one that cannot be read is passed over. True if it added a graph. */
bool read_graph_capture(opl_run *handle, const input_file *file);

#endif
