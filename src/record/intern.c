/* Keeps the interned names and the configuration, both of which last as long as the process. */
#include <errno.h>
#include <stdlib.h>

#include "record/recorder.h"
#include "record/tracer.h"

enum { MOST_NAMES = 1 << 26, MOST_SETTINGS = 256 };

static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static char **texts; /* name n is texts[n - 1] */
static opl_name *slots;
static uint32_t count, slot_count;
static struct {
    char *key, *text;
} settings[MOST_SETTINGS];
static uint32_t settings_version;

void lock_names(void)
{
    pthread_mutex_lock(&names_lock);
}

void unlock_names(void)
{
    pthread_mutex_unlock(&names_lock);
}

static opl_name *slot_of(const char *text)
{
    uint32_t hash = 2166136261u;
    for (size_t i = 0; text[i] && i < LONGEST_TEXT; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619u;
    for (;; hash++) {
        opl_name *slot = &slots[hash & (slot_count - 1)];
        if (!*slot || !strncmp(texts[*slot - 1], text, LONGEST_TEXT))
            return slot;
    }
}

static bool grow(void)
{
    uint32_t grown = slot_count ? slot_count * 2 : 256;
    char **more_texts = count < MOST_NAMES ? realloc(texts, grown / 2 * sizeof *texts) : NULL;
    opl_name *more_slots = more_texts ? calloc(grown, sizeof *slots) : NULL;
    texts = more_texts ? more_texts : texts;
    if (!more_slots)
        return false;
    free(slots);
    slots = more_slots;
    slot_count = grown;
    for (opl_name name = 1; name <= count; name++)
        *slot_of(texts[name - 1]) = name;
    return true;
}

opl_name opl_intern(const char *text)
{
    int saved_errno = errno;
    recorder_prepare();
    lock_names();
    opl_name *slot = text && (count < slot_count / 2 || grow()) ? slot_of(text) : NULL;
    if (slot && !*slot && (texts[count] = strndup(text, LONGEST_TEXT)))
        *slot = ++count;
    opl_name name = slot ? *slot : 0;
    unlock_names();
    errno = saved_errno;
    return name;
}

const char *interned_text(opl_name name)
{
    lock_names();
    const char *text = name ? texts[name - 1] : NULL;
    unlock_names();
    return text;
}

static bool append(const char *text, char *buffer, size_t capacity, size_t *length)
{
    size_t size = strlen(text) + 1;
    if (size > capacity - *length)
        return false;
    memcpy(buffer + *length, text, size);
    *length += size;
    return true;
}

size_t copy_names(uint32_t *next, char *buffer, size_t capacity)
{
    size_t length = 0;
    lock_names();
    while (*next <= count && append(texts[*next - 1], buffer, capacity, &length))
        ++*next;
    unlock_names();
    return length;
}

void opl_set_configuration(const char *key, const char *text)
{
    if (!key || !text)
        return;
    int saved_errno = errno;
    recorder_prepare();
    lock_names();
    size_t at = 0;
    while (at < MOST_SETTINGS && settings[at].key && strncmp(settings[at].key, key, LONGEST_TEXT) != 0)
        at++;
    if (at < MOST_SETTINGS && (settings[at].key || (settings[at].key = strndup(key, LONGEST_TEXT)))) {
        free(settings[at].text);
        settings[at].text = strndup(text, LONGEST_TEXT);
        settings_version++;
    }
    unlock_names();
    errno = saved_errno;
}

size_t copy_configuration(uint32_t *version, char *buffer, size_t capacity)
{
    size_t length = 0, whole = 0;
    lock_names();
    for (size_t at = 0; *version != settings_version && at < MOST_SETTINGS && settings[at].key; at++, whole = length)
        if (!append(settings[at].key, buffer, capacity, &length) ||
            !append(settings[at].text ? settings[at].text : "", buffer, capacity, &length))
            break;
    *version = settings_version;
    unlock_names();
    return whole;
}
