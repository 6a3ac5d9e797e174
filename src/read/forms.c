/* Tells from their paths which files are forms of one Nsight, Ascend, XLA or rocprofv3 capture. Copies that only their
 * content gives away are found later, in digest/captures.c. */
#include "read/forms.h"

#include "base/names.h"
#include "read/ascend/ascend.h"
#include "read/rocprof/rocprof.h"

enum { RAW_RICHNESS = 1 };

typedef struct {
    slice capture; /* equal for the forms of one capture; empty if the file is not known to have others */
    int richness;
} form;

static slice without_suffix(slice path, const char *suffixes)
{
    for (slice rest = slice_of(suffixes), suffix; slice_split(&rest, '|', &suffix);)
        if (path.length > suffix.length && !memcmp(path.at + path.length - suffix.length, suffix.at, suffix.length))
            return (slice){path.at, path.length - suffix.length};
    return path;
}

/* The outermost folder that is named like an Ascend capture; empty if the file is in none. */
static slice ascend_folder(slice path)
{
    for (slice rest = path, part; slice_split(&rest, '/', &part) && rest.at;)
        if (ascend_is_capture_folder(part))
            return slice_between(path.at, rest.at);
    return (slice){"", 0};
}

static int ascend_richness(slice name)
{
    ascend_export exported = ascend_export_of(name);
    return exported ? RAW_RICHNESS + (int)exported : 0;
}

static form form_of(const input_file *file)
{
    slice path = slice_of(file->path), unpacked = without_suffix(path, ".gz|.zst|.xz");
    slice report = without_suffix(path, ".nsys-rep|.qdrep"), exported = without_suffix(unpacked, ".sqlite");
    if (report.length < path.length)
        return (form){report, 1};
    if (exported.length < unpacked.length)
        return (form){exported, unpacked.length < path.length && !file->was_named ? 2 : 3};
    /* XLA's captures keep the dot after their stem, so that run.trace.json is no form of run.sqlite. */
    slice planes = without_suffix(unpacked, ".xplane.pb"), viewed = without_suffix(unpacked, ".trace.json");
    if (planes.length < unpacked.length)
        return (form){{planes.at, planes.length + 1}, unpacked.length < path.length ? 2 : 3};
    if (viewed.length < unpacked.length && !slice_ends(viewed, ".pt"))
        return (form){{viewed.at, viewed.length + 1}, 1};
    slice stem;
    rocprof_file of_rocprof = rocprof_file_of(file, &stem);
    if (of_rocprof)
        return (form){stem.length ? stem : slice_of("./"), (int)of_rocprof};
    const char *name = file_name_of(file->path);
    int64_t slice_number;
    int richness = ascend_raw_stream(path, &slice_number).length
                       ? RAW_RICHNESS
                       : ascend_richness(slice_between(name, unpacked.at + unpacked.length));
    slice capture = ascend_folder(path);
    if (!capture.length && (richness || slice_ends(slice_between(path.at, name), "ASCEND_PROFILER_OUTPUT/")))
        capture = slice_between(path.at, name);
    /* A capture's other files are its side files, unless the user names one. */
    return richness || !file->was_named ? (form){capture, richness} : (form){{"", 0}, 0};
}

void drop_poorer_forms(arena *owner, input_list *files, input_list *dropped)
{
    names *captures = names_new(owner), *streams = names_new(owner);
    VEC(int) richest = {0};
    EACH(file, files) {
        form found = form_of(file);
        name_id capture = names_add(captures, found.capture);
        vec_extend(owner, &richest, (size_t)capture + 1);
        richest.at[capture] = MAX(richest.at[capture], found.richness);
    }
    size_t kept = 0;
    EACH(file, files) {
        form found = form_of(file);
        int64_t slice_number;
        size_t streams_before = names_count(streams);
        name_id stream = names_add(streams, ascend_raw_stream(slice_of(file->path), &slice_number));
        bool is_further_slice = stream && stream < streams_before;
        bool is_richest = found.richness == richest.at[names_add(captures, found.capture)] ||
                          (!found.capture.length && !found.richness);
        if (is_richest && !is_further_slice)
            files->at[kept++] = *file;
        else if (found.richness)
            vec_push(owner, dropped, *file);
    }
    files->count = kept;
}
