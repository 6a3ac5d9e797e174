/* Finds CUPTI: the file that OPLEDGER_CUPTI names, else the one in the process, a toolkit's, or pip's. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "attach/cuda/cupti.h"

#define REMEDY "set OPLEDGER_CUPTI to a libcupti.so of CUDA 12 or 13"

/* Where the wheels put it, below site-packages: nvidia/cu13/lib and nvidia/cuda_cupti/lib. */
#define IN_PACKAGES "/nvidia/*/lib"
#define IN_PREFIX "/lib*/python3*/*-packages" IN_PACKAGES

cupti_library cupti;

/* What the libraries that the process has loaded tell. */
typedef struct {
    int runtime_major; /* Of libcudart, or 0 if it is linked statically or not at all. */
    char cupti[PATH_MAX], packages[PATH_MAX];
} survey;

/* The number after ".so." if the file's name starts with `stem`, or 1 if there is none; else 0. */
static int major_of(const char *path, const char *stem)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *suffix = strstr(name, ".so.");
    if (strncmp(name, stem, strlen(stem)) != 0)
        return 0;
    return suffix ? (int)strtol(suffix + strlen(".so."), NULL, 10) : 1;
}

static int find_runtime(struct dl_phdr_info *library, size_t size, void *payload)
{
    (void)size;
    survey *found = payload;
    return found->runtime_major = major_of(library->dlpi_name, "libcudart");
}

/* A process can hold two, as PyTorch's 13 and Triton's 12. The one that goes with the runtime is taken. */
static int find_loaded(struct dl_phdr_info *library, size_t size, void *payload)
{
    (void)size;
    survey *found = payload;
    const char *path = library->dlpi_name, *packages = strstr(path, "-packages/");
    int major = major_of(path, "libcupti");
    if (major && (!*found->cupti || (major == found->runtime_major && major != major_of(found->cupti, "libcupti"))))
        snprintf(found->cupti, sizeof found->cupti, "%s", path);
    /* The program's own packages are loaded after this module, which may come from another environment's. */
    if (packages)
        snprintf(found->packages, sizeof found->packages, "%.*s-packages", (int)(packages - path), path);
    return 0;
}

/* `roots` is a list with colons, or NULL. `below` is a pattern for a folder in one. */
static void *open_below(const char *roots, const char *below, const char *name)
{
    void *library = NULL;
    for (size_t length; roots && *roots && !library; roots += length + (roots[length] == ':')) {
        length = strcspn(roots, ":");
        char pattern[PATH_MAX];
        glob_t matches;
        if (!length || snprintf(pattern, sizeof pattern, "%.*s%s/%s", (int)length, roots, below, name) >= PATH_MAX ||
            glob(pattern, GLOB_BRACE, NULL, &matches))
            continue;
        for (size_t at = 0; at < matches.gl_pathc && !library; at++)
            library = dlopen(matches.gl_pathv[at], RTLD_NOW);
        globfree(&matches);
    }
    return library;
}

static void *open_installed(const survey *found, int major)
{
    static const char in_toolkit[] = "/{extras/CUPTI/lib64,lib64,lib}";
    const struct {
        const char *roots, *below;
    } places[] = {
        {secure_getenv("CUDA_HOME"), in_toolkit},
        {secure_getenv("CUDA_PATH"), in_toolkit},
        {NULL, NULL}, /* Wherever the loader looks. */
        {secure_getenv("CONDA_PREFIX"), "/lib"},
        {"/usr/local/cuda:/usr/local/cuda-*:/opt/cuda", in_toolkit},
        {found->packages, IN_PACKAGES},
        {secure_getenv("PYTHONPATH"), IN_PACKAGES},
        {secure_getenv("VIRTUAL_ENV"), IN_PREFIX},
        {secure_getenv("HOME"), "/.local" IN_PREFIX},
        {secure_getenv("PATH"), "/.." IN_PREFIX},
    };
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    void *library = NULL;
    for (size_t at = 0; at < sizeof places / sizeof *places && !library; at++)
        library = places[at].below ? open_below(places[at].roots, places[at].below, name) : dlopen(name, RTLD_NOW);
    return library;
}

static void *open_library(char *why, size_t capacity)
{
    survey found = {0};
    dl_iterate_phdr(find_runtime, &found);
    dl_iterate_phdr(find_loaded, &found);
    const char *named = secure_getenv("OPLEDGER_CUPTI");
    bool is_named = named && *named;
    if (is_named || *found.cupti) {
        void *library = dlopen(is_named ? named : found.cupti, RTLD_NOW);
        if (!library)
            snprintf(why, capacity, "CUPTI cannot be loaded: %s; " REMEDY, dlerror());
        return library;
    }
    /* A driver that runs a program of one release also runs that release's CUPTI, but perhaps not a later one. */
    int first = found.runtime_major == 12 ? 12 : 13;
    void *library = open_installed(&found, first);
    library = library ? library : open_installed(&found, first == 12 ? 13 : 12);
    if (!library)
        snprintf(why, capacity,
                 "CUPTI is not in the process, a CUDA toolkit or pip's packages; pip install nvidia-cuda-cupti "
                 "(nvidia-cuda-cupti-cu12 for CUDA 12), or " REMEDY);
    return library;
}

/* Returns the name of one that is missing, or NULL. */
static const char *find_functions(void *library)
{
    const char *missing = NULL;
#define OPTIONAL(name, ...) cupti.name = (__typeof__(cupti.name))dlsym(library, "cupti" #name);
#define NEEDED(name, ...) OPTIONAL(name) missing = missing || cupti.name ? missing : "cupti" #name;
    CUPTI_FUNCTIONS(NEEDED, OPTIONAL)
#undef NEEDED
#undef OPTIONAL
    return missing;
}

static bool is_known(uint32_t version)
{
    return (version >= VERSION_12_0 && version <= LAST_VERSION_12) ||
           (version >= VERSION_13_0 && version <= LAST_VERSION_13);
}

/* The library is never closed, since it may have started a thread. */
bool load_cupti(char *why, size_t capacity)
{
    void *library = open_library(why, capacity);
    if (!library)
        return false;
    struct link_map *loaded;
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) ? "CUPTI" : loaded->l_name;
    const char *missing = find_functions(library);
    int result = cupti.GetVersion ? cupti.GetVersion(&cupti.version) : 0;
    if (result)
        snprintf(why, capacity,
                 "%s does not start: cuptiGetVersion gave error %d; check that the NVIDIA driver is as "
                 "new as this CUPTI, or " REMEDY,
                 path, result);
    else if (cupti.GetVersion && !is_known(cupti.version))
        snprintf(why, capacity,
                 "%s has version %u of CUPTI's interface, and opledger knows the records of CUDA 12.0 to "
                 "13.5; " REMEDY,
                 path, cupti.version);
    else if (missing)
        snprintf(why, capacity, "%s lacks %s; " REMEDY, path, missing);
    else
        return true;
    return false;
}
