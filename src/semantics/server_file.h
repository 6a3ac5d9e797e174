/* An inference server writes more traces than those of its ranks: one of its front end, which handles requests and has
 * no device, and some of its start, when it captured its graphs. Neither shows a step of serving. */
#ifndef OPL_SEMANTICS_SERVER_FILE_H
#define OPL_SEMANTICS_SERVER_FILE_H

#include "trace/trace.h"

/* From the most to the least useful. */
typedef enum { FILE_OF_RANK, FILE_OF_GRAPH_CAPTURE, FILE_OF_FRONT_END } server_file;

/* What the path says. Any file that is not a server's is a rank's. */
server_file server_file_of(slice path);

/* The batch size in a range such as capture_32_DECODE, or in a file's name such as bs_32_rank0.json; else 0. */
uint32_t batch_of_capture_range(slice range);
uint32_t batch_of_capture_file(slice path);

/* Whether the names in the trace's file show a server that captures graphs and serves nothing. */
bool shows_graph_capture(const trace *whole);

#endif
