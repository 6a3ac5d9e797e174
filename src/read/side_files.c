/* Paths alone pick the side files, so an ordinary folder costs nothing. Beside a side file, the heads of the others are
 * read until one proves to be a profile, since a log or a note must not push the only trace out. */
#include "read/side_files.h"

#include "read/read.h"
#include "semantics/server_file.h"

typedef struct {
    arena arena;
    const char *path;
    bool is_profile;
} probing;

static void probe_file(void *context)
{
    probing *job = context;
    job->is_profile = is_profile(source_open(&job->arena, job->path, (progress){0}));
}

/* A pipe cannot be looked at twice, and a file that cannot be opened will be reported as a rank that failed. */
static bool may_be_profile(const input_file *file)
{
    probing job = {.path = file->path, .is_profile = true};
    failure caught;
    bool succeeded = file->is_stream || attempt(probe_file, &job, &caught);
    arena_clear(&job.arena);
    if (!succeeded && caught.kind == FAIL_MEMORY)
        fail_again(&caught);
    return job.is_profile;
}

void drop_side_files(arena *owner, input_list *files, input_list *dropped)
{
    server_file best = FILE_OF_RANK;
    EACH(file, files)
        best = MAX(best, server_file_of(slice_of(file->path)));
    EACH(file, files) {
        server_file role = server_file_of(slice_of(file->path));
        best = role < best && may_be_profile(file) ? role : best;
    }
    size_t kept = 0;
    EACH(file, files) {
        file->is_not_a_rank = server_file_of(slice_of(file->path)) > best;
        if (file->is_not_a_rank)
            vec_push(owner, dropped, *file);
        else
            files->at[kept++] = *file;
    }
    files->count = kept;
}
