#include "plan/tuning.h"

#include <stdlib.h>
#include <string.h>

#define HEADING "ocellus tuning "
#define TEXTURES ", textures"

enum {
    FORMAT_VERSION = 1,
    TUNINGS_KEY = 2
};

const char *oc_step_signature(oc_scope *scope, const oc_step *step) {
    oc_text text = {0};
    oc_append(scope, &text, "%s", step->call.kernel->name);
    for (int slot = 0; slot <= step->call.input_count; slot++) {
        const oc_storage *storage = step->bindings[slot];
        oc_append(scope, &text, " %dx%dx%d%c", storage->layout.outer, storage->layout.channels,
                  storage->layout.inner, "?bh?w"[oc_format_words(storage->format)]);
    }
    oc_append(scope, &text, " %dx%d", step->traits.turns, step->traits.terms);
    return text.chars;
}

const char *oc_variant_text(oc_scope *scope, kernel_variant variant) {
    oc_text text = {0};
    oc_append(scope, &text, "tile %dx%d, group %dx%d", variant.tile_pixels, variant.tile_groups,
              variant.pixel_threads, variant.group_threads);
    if (variant.slices > 1)
        oc_append(scope, &text, ", split %d", variant.slices);
    if (variant.unroll > 1)
        oc_append(scope, &text, ", unroll %d", variant.unroll);
    if (variant.blocks)
        oc_append(scope, &text, ", blocks %d", variant.blocks);
    if (variant.matrix.threads)
        oc_append(scope, &text, ", matrix %dx%dx%d on %d", variant.matrix.rows,
                  variant.matrix.columns, variant.matrix.depth, variant.matrix.threads);
    return text.chars;
}

// Reads `label` and the number after it, if the text goes on so.
static bool take_number(const char **text, const char *label, int *number) {
    size_t length = strlen(label);
    size_t digits = strncmp(*text, label, length) != 0 ? 0 : strspn(*text + length, "0123456789");
    if (digits < 1 || digits > 9)
        return false;
    *number = (int)strtol(*text + length, NULL, 10);
    *text += length + digits;
    return true;
}

static bool parse_variant(const char *text, oc_tuned_step *step) {
    kernel_variant *variant = &step->variant;
    *variant = (kernel_variant){.slices = 1, .unroll = 1};
    if (!take_number(&text, ": tile ", &variant->tile_pixels) ||
        !take_number(&text, "x", &variant->tile_groups) ||
        !take_number(&text, ", group ", &variant->pixel_threads) ||
        !take_number(&text, "x", &variant->group_threads))
        return false;
    take_number(&text, ", split ", &variant->slices);
    take_number(&text, ", unroll ", &variant->unroll);
    take_number(&text, ", blocks ", &variant->blocks);
    matrix_unit *unit = &variant->matrix;
    if (take_number(&text, ", matrix ", &unit->rows) &&
        !(take_number(&text, "x", &unit->columns) && take_number(&text, "x", &unit->depth) &&
          take_number(&text, " on ", &unit->threads)))
        return false;
    step->wants_textures = !strcmp(text, TEXTURES);
    return !*text || step->wants_textures;
}

const oc_tuned_step *oc_find_tuning(const oc_tunings *tunings, const char *signature) {
    return oc_map_get(&tunings->by_signature, signature, strlen(signature));
}

void oc_set_tuning(oc_scope *scope, oc_tunings *tunings, oc_tuned_step step) {
    void **place =
        oc_map_place(scope, &tunings->by_signature, step.signature, strlen(step.signature));
    if (!*place) {
        *place = OC_NEW(scope, oc_tuned_step, 1);
        OC_PUSH(scope, tunings->steps, *place);
    }
    *(oc_tuned_step *)*place = step;
}

// The driver's version is left out, so that a tuning outlives an update.
static const char *device_line(oc_scope *scope, const oc_device *device) {
    char *line = oc_format(scope, "device %s %s", device->backend->name, device->info.gpu);
    size_t length = strcspn(line, "\r\n");
    while (line[length - 1] == ' ')
        length--;
    line[length] = '\0';
    return line;
}

// Without the blanks around it. Moves `text` past the line's end.
static char *take_line(oc_scope *scope, const char **text) {
    const char *start = *text + (strncmp(*text, "\xef\xbb\xbf", 3) != 0 ? 0 : 3);
    start += strspn(start, " \t");
    size_t length = strcspn(start, "\r\n");
    *text = start + length;
    *text += !strncmp(*text, "\r\n", 2) ? 2 : **text != '\0';
    while (length > 0 && strchr(" \t", start[length - 1]))
        length--;
    return oc_copy(scope, start, length);
}

void oc_read_tunings(oc_scope *scope, oc_tunings *tunings, const oc_device *device,
                     const char *text) {
    const char *own_device = device_line(scope, device);
    int version = 0;
    bool is_own = false;
    for (int number = 1; *text; number++) {
        char *line = take_line(scope, &text);
        char *colon = strchr(line, ':');
        oc_tuned_step step = {.signature = line};
        if (!*line || take_number(&(const char *){line}, HEADING, &version)) {
            if (version > FORMAT_VERSION)
                oc_throw(scope, OC_UNSUPPORTED,
                         "the tuning has format %d, from a newer release; this one reads up to %d",
                         version, FORMAT_VERSION);
        } else if (version == 0) {
            break;
        } else if (!strncmp(line, "device ", strlen("device "))) {
            is_own = !strcmp(line, own_device);
        } else if (!colon || !parse_variant(colon, &step)) {
            oc_throw(scope, OC_INVALID,
                     "line %d of the tuning is not a step and its variant: %.80s", number, line);
        } else if (is_own) {
            *colon = '\0';
            oc_set_tuning(scope, tunings, step);
        }
    }
    if (version == 0)
        oc_throw(scope, OC_INVALID, "a tuning begins with \"" HEADING "%d\", and this does not",
                 FORMAT_VERSION);
}

const char *oc_tunings_text(oc_scope *scope, const oc_tunings *tunings, const oc_device *device) {
    oc_text text = {0};
    oc_append(scope, &text, HEADING "%d\n%s\n", FORMAT_VERSION, device_line(scope, device));
    for (int i = 0; i < tunings->steps.count; i++)
        oc_append(scope, &text, "%s: %s%s\n", tunings->steps.items[i]->signature,
                  oc_variant_text(scope, tunings->steps.items[i]->variant),
                  tunings->steps.items[i]->wants_textures ? TEXTURES : "");
    return text.chars;
}

typedef struct recollection {
    oc_scope *scope;
    oc_tunings *tunings;
    const oc_device *device;
} recollection;

const char *oc_cached_tunings(oc_scope *scope, const oc_cache *cache) {
    return oc_cache_get(scope, cache, TUNINGS_KEY).data;
}

static void read_cached(void *context) {
    const recollection *job = context;
    const char *text = oc_cached_tunings(job->scope, &job->device->cache);
    if (text)
        oc_read_tunings(job->scope, job->tunings, job->device, text);
}

void oc_recall_tunings(oc_scope *scope, oc_tunings *tunings, const oc_device *device) {
    oc_try(scope, read_cached, &(recollection){scope, tunings, device}, NULL); // or it is a miss
}

void oc_remember_tunings(oc_scope *scope, const char *text, oc_device *device) {
    oc_tunings all = {0};
    oc_recall_tunings(scope, &all, device);
    oc_read_tunings(scope, &all, device, text);
    text = oc_tunings_text(scope, &all, device);
    oc_cache_put(&device->cache, TUNINGS_KEY, (oc_blob){text, strlen(text)});
}
