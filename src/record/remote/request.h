/* The requests that a client of `opledger remote` can send, and their parser, which touches nothing but its arguments.
 */
#ifndef OPL_RECORD_REMOTE_REQUEST_H
#define OPL_RECORD_REMOTE_REQUEST_H

#include <stdbool.h>
#include <stddef.h>

enum { REMOTE_NAME_BYTES = 64, REMOTE_COUNTERS_BYTES = 256, REMOTE_REQUEST_BYTES = 512, REMOTE_MOST_RUNS = 1000000 };

typedef struct {
    enum { REMOTE_DESCRIBE, REMOTE_CAPTURE, REMOTE_RUN } verb;
    int runs;
    char function[REMOTE_NAME_BYTES];
    char counters[REMOTE_COUNTERS_BYTES];
} remote_request;

/* `line` is any bytes, without the newline. Returns NULL, or what is wrong with them. */
const char *remote_parse_request(remote_request *out, const char *line, size_t length);

bool remote_is_name(const char *text, size_t length);

#endif
