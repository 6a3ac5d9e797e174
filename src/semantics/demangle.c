#include "semantics/demangle.h"

#include <stdlib.h>

#include "base/ranges.h"

/* The demangler takes about 72 bytes of stack for each byte of a name, and a worker has 1 MiB. A name can also refer to
 * its own earlier parts, and so double its text every few bytes. */
enum { LONGEST_MANGLED = 4096, LONGEST_DEMANGLED = 64 << 10 };

typedef struct {
    const char *mangled;
    text *plain;
    bool succeeded;
} demangling;

/* The demangler allocates nothing and holds no lock, so it is safe to unwind through it. */
static void add_piece(const char *piece, size_t length, void *context)
{
    text *plain = context;
    if (plain->count + length > LONGEST_DEMANGLED)
        fail(FAIL_INPUT, "the demangled name is too long");
    text_add_bytes(plain, piece, length);
}

#ifdef __APPLE__
/* macOS has no libiberty. Its C++ runtime builds the whole name first, so the limit applies only afterwards. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

static void run_demangler(void *context)
{
    demangling *job = context;
    char *plain = __cxa_demangle(job->mangled, NULL, NULL, &(int){0});
    job->succeeded = plain && strlen(plain) <= LONGEST_DEMANGLED;
    if (job->succeeded)
        add_piece(plain, strlen(plain), job->plain);
    free(plain);
}
#else
/* These are libiberty's. They are declared here because conda has its archive but not its headers. */
enum { DMGL_PARAMS = 1 << 0, DMGL_NO_RECURSE_LIMIT = 1 << 18 };
int cplus_demangle_v3_callback(const char *mangled, int options, void (*add)(const char *, size_t, void *),
                               void *context);

static void run_demangler(void *context)
{
    demangling *job = context;
    job->succeeded =
        cplus_demangle_v3_callback(job->mangled, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, add_piece, job->plain);
}
#endif

static name_id demangled(trace *whole, name_id name)
{
    demangling job = {name_text(whole->names, name), &whole->scratch, false};
    whole->scratch.count = 0;
    failure caught;
    if (name_slice(whole->names, name).length <= LONGEST_MANGLED && !attempt(run_demangler, &job, &caught) &&
        caught.kind != FAIL_INPUT)
        fail_again(&caught);
    return job.succeeded ? trace_name(whole, text_slice(job.plain)) : name;
}

typedef MAP(struct { name_id mangled, plain; }) known_names;

static bool is_mangled(const trace *whole, name_id name)
{
    return slice_starts(name_slice(whole->names, name), "_Z");
}

static name_id plain_name(trace *whole, known_names *known, name_id name)
{
    if (!is_mangled(whole, name))
        return name;
    name_id *plain = &map_row(whole->arena, known, &name)->plain;
    return *plain = *plain ? *plain : demangled(whole, name);
}

static size_t pick_mangled_events(void *context, row_range range, uint32_t *out)
{
    const trace *whole = context;
    size_t count = 0;
    for (size_t at = range.from; at < range.to; at++)
        if (is_mangled(whole, whole->events.at[at].name))
            out[count++] = (uint32_t)at;
    return count;
}

void demangle_kernels(trace *whole)
{
    known_names known = {0};
    u32_vec mangled = pick_rows(whole->arena, whole->events.count, pick_mangled_events, whole);
    EACH(at, &mangled)
        whole->events.at[*at].name = plain_name(whole, &known, whole->events.at[*at].name);
    vec_free(whole->arena, &mangled);
    for (size_t at = 0; whole->needs & NEED_LAUNCHED_KERNELS && at < whole->spans.count; at++) {
        attributes set = whole->attributes.at[whole->spans.at[at].attributes];
        if (!set.kernel)
            continue;
        set.kernel = plain_name(whole, &known, set.kernel);
        whole->spans.at[at].attributes = trace_attributes(whole, &set);
    }
}
