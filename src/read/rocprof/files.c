/* The names of rocprofv3's files. Each is a stem, by default the process's id, and then a word for what it holds. */
#include <unistd.h>

#include "read/rocprof/rocprof.h"

static const struct file_word {
    const char *word, *extension;
    rocprof_file file;
} words[] = {
    {"results", ".db", ROCPROF_DATABASE},
    {"results", ".json", ROCPROF_JSON},
    {"kernel_trace", ".csv", ROCPROF_KERNELS},
    {"memory_copy_trace", ".csv", ROCPROF_COPIES},
    {"hip_api_trace", ".csv", ROCPROF_HIP_CALLS},
    {"marker_api_trace", ".csv", ROCPROF_MARKERS},
    {"hsa_api_trace", ".csv", ROCPROF_HSA_CALLS},
    {"rccl_api_trace", ".csv", ROCPROF_RCCL_CALLS},
    {"agent_info", ".csv", ROCPROF_AGENTS},
    {"results", ".pftrace", ROCPROF_SIDE_FILE},
    {"counter_collection", ".csv", ROCPROF_SIDE_FILE},
    {"memory_allocation_trace", ".csv", ROCPROF_SIDE_FILE},
    {"scratch_memory_trace", ".csv", ROCPROF_SIDE_FILE},
    {"rocdecode_api_trace", ".csv", ROCPROF_SIDE_FILE},
    {"rocjpeg_api_trace", ".csv", ROCPROF_SIDE_FILE},
    {"domain_stats", ".csv", ROCPROF_SIDE_FILE},
    {"kernel_stats", ".csv", ROCPROF_SIDE_FILE},
    {"memory_copy_stats", ".csv", ROCPROF_SIDE_FILE},
    {"hip_api_stats", ".csv", ROCPROF_SIDE_FILE},
    {"hsa_api_stats", ".csv", ROCPROF_SIDE_FILE},
    {"marker_api_stats", ".csv", ROCPROF_SIDE_FILE},
};

static const char *const packings[] = {"", ".gz", ".zst", ".xz"};

static slice without_ending(slice path, const char *ending)
{
    return slice_ends(path, ending) ? (slice){path.at, path.length - strlen(ending)} : path;
}

/* NULL if the path does not end in one of the words. */
static const struct file_word *word_of(const char *path, slice *stem)
{
    slice unpacked = slice_of(path);
    for (size_t i = 0; i < COUNT_OF(packings); i++)
        unpacked = without_ending(unpacked, packings[i]);
    for (const struct file_word *each = words; each < words + COUNT_OF(words); each++) {
        slice bare = without_ending(unpacked, each->extension);
        *stem = without_ending(bare, each->word);
        if (bare.length < unpacked.length && stem->length < bare.length)
            return each;
    }
    return NULL;
}

typedef struct {
    arena arena;
    const char *path;
    bool is_results;
} probing;

static void probe_results(void *context)
{
    probing *job = context;
    source *input = source_open(&job->arena, job->path, (progress){0});
    job->is_results =
        rocprof_probe_json(input) || (database_recognise(input) && slice_find(source_head(input), "rocpd_"));
}

rocprof_file rocprof_file_of(const input_file *file, slice *stem)
{
    const struct file_word *found = file->is_stream ? NULL : word_of(file->path, stem);
    if (!found || found->file < ROCPROF_JSON)
        return found ? found->file : ROCPROF_NO_FILE;
    probing job = {.path = file->path};
    failure caught;
    bool succeeded = attempt(probe_results, &job, &caught);
    arena_clear(&job.arena);
    if (!succeeded && caught.kind == FAIL_MEMORY)
        fail_again(&caught);
    return job.is_results ? found->file : ROCPROF_NO_FILE;
}

const char *rocprof_table_beside(arena *owner, const char *path, rocprof_file table)
{
    slice stem;
    const struct file_word *own = word_of(path, &stem), *wanted = words;
    while (wanted->file != table)
        wanted++;
    for (size_t i = 0; own && own != wanted && i < COUNT_OF(packings); i++) {
        const char *other =
            arena_printf(owner, "%.*s%s%s%s", (int)stem.length, stem.at, wanted->word, wanted->extension, packings[i]);
        if (!access(other, F_OK))
            return other;
    }
    return NULL;
}
