/* What NVTX's core calls (nvtx.c) and its extension for payloads (payloads.c) share. A domain is 0 or an opl_name. */
#ifndef OPL_ATTACH_NVTX_NVTX_H
#define OPL_ATTACH_NVTX_NVTX_H

#include <wchar.h>

#include "attach/attach.h"

enum { LONGEST_NAME = 4096 };

typedef struct {
    char bytes[LONGEST_NAME];
} name_buffer;

/* nvtx.c. A text may be NULL. Pushing and popping give the range's level in its domain. */
const char *nvtx_narrowed(const wchar_t *wide, name_buffer *buffer);
int nvtx_push(uintptr_t domain, const char *text);
int nvtx_pop(uintptr_t domain);
uint64_t nvtx_start(const char *text);
void nvtx_end(uint64_t id);

/* payloads.c */
typedef struct {
    uint64_t schema;
    size_t size;
    const char *bytes;
} nvtx_payload;

/* The message that one of the payloads holds, else the name of a schema of theirs, else NULL. */
const char *nvtx_payload_name(uintptr_t domain, const nvtx_payload *payloads, size_t count, name_buffer *buffer);

#endif
