#include "options.h"

#include "output.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND_CODE = 1, // what getopt_long returns for a word that is no option
    FIRST_OPTION_CODE = 256,
};

static option_row table[MAX_OPTIONS] = {
    [OPTION_DEVICE] = {"device", "D", "auto (default), gpu, or a name from `ocellus devices`"},
    [OPTION_STRICT] = {"strict", NULL, "fail rather than leave a step to the CPU or avoid a fault"},
    [OPTION_LIMITS] = {"limits", "P", "keep within another GPU's limits: a profile's name or file"},
    [OPTION_PRECISION] = {"precision", "fp32|fp16", "how a GPU stores activations and weights"},
    [OPTION_TUNING] = {"tuning", "FILE", "use the variants that `tune --save` wrote there"},
    [OPTION_NO_CACHE] = {"no-cache", NULL, "neither read nor write the cache"},
    [OPTION_THREADS] = {"threads", "N", "CPU threads; default: one for each big core"},
    [OPTION_KERNEL] = {"kernel", "OPERATOR=FILE", "a kernel of your own for one of the operators"},
    [OPTION_INPUT] = {"input", "NAME=FILE", "an input by name; plain FILEs fill the rest in order"},
    [OPTION_SHAPE] = {"shape", "NAME=1x3x640x640",
                      "the size of an input that the model leaves open"},
    [OPTION_CAMERA] = {"camera", "DEVICE", "stream from it; so does - (raw frames) or a folder"},
    [OPTION_FRAME_SIZE] = {"frame-size", "WxH", "of the camera's or the raw frames"},
    [OPTION_FRAME_FORMAT] = {"frame-format", "F", "such as yuyv, nv12, mjpeg, rgb24 or yuv420p"},
    [OPTION_FRAME_RATE] = {"frame-rate", "R", "frames a second"},
    [OPTION_YUV] = {"yuv", "bt601|bt709|bt601-full|bt709-full",
                    "the frames' matrix and range; default: the camera's"},
    [OPTION_FRAMES] = {"frames", "N", "stop a stream after that many"},
    [OPTION_NORMALIZE] = {"normalize", "imagenet|unit|signed|none",
                          "photos: ImageNet's mean and std, 0..1, -1..1 or 0..255"},
    [OPTION_MEAN] = {"mean", "A,B,C", "photos: subtract this (0..255 units, the model's order)"},
    [OPTION_STD] = {"std", "A,B,C", "photos: then divide by this"},
    [OPTION_SCALE] = {"scale", "A,B,C", "photos: or multiply by this"},
    [OPTION_MODEL_ORDER] = {"model-order", "rgb|bgr", "photos: the model's channel order"},
    [OPTION_FIT] = {"fit", "stretch|crop|letterbox", "photos: how they get the input's size"},
    [OPTION_PAD] = {"pad", "V", "photos: the letterbox's grey level, 0..255"},
    [OPTION_LABELS] = {"labels", "FILE", "class names, one a line; default: the model's own"},
    [OPTION_OUT] = {"out", "DIR", "write each output there as NAME.npy"},
    [OPTION_TENSOR] =
        {"tensor", "NAME",
         "make it an output too; an input's name gives the preprocessed photo, * all"},
    [OPTION_EXPECT] = {"expect", "DIR",
                       "also compare with each NAME.npy there, from another engine"},
    [OPTION_REPRODUCE] = {"reproduce", "DIR",
                          "write the first wrong step's source, inputs and results there"},
    [OPTION_DEQUANTIZE] = {"dequantize", NULL, "give quantised outputs as float32"},
    [OPTION_OPERATORS] = {"operators", NULL, "list every supported operator; takes no model"},
    [OPTION_BOXES] = {"boxes", "ssd|corners|yolov5|yolov8|yolox",
                      "a detector's outputs, where their shapes do not tell"},
    [OPTION_THRESHOLD] = {"threshold", "T", "the lowest score that counts as a find"},
    [OPTION_OVERLAP] = {"overlap", "V", "drop a box that overlaps a better one by more"},
    [OPTION_DRAW] = {"draw", "FILE", "write the boxes, mask or image as PNG, JPEG, BMP or PNM"},
    [OPTION_CLASSES] = {"classes", NULL, "draw 1 or 3 channels as classes, not as levels"},
    [OPTION_PLAN] = {"plan", NULL, "plan the model on the device and list the steps"},
    [OPTION_SOURCE] = {"source", "STEP", "print the program of a step, by number or name"},
    [OPTION_STEPS] = {"steps", NULL, "time each step too"},
    [OPTION_RUNS] = {"runs", "N", "timed runs; default: about two seconds of them"},
    [OPTION_SECONDS] = {"seconds", "N",
                        "tune: how long to search (30); doctor: how long a probe may take (120)"},
    [OPTION_SAVE] = {"save", "FILE", "also write the result there, to ship with an application"},
    [OPTION_PROBE] = {"probe", "NAME", "run only that probe or operator case; may be repeated"},
    [OPTION_SHADER] = {"shader", "FILE",
                       "build your own GLSL ES or OpenCL C, and explain a failure"},
    [OPTION_BENCH] = {"bench", NULL, "also time 20 queued calls, with the data on the device"},
    [OPTION_JSON] = {"json", NULL, "print one JSON object and nothing else"},
    [OPTION_HELP] = {"help", NULL, "print this"},
};

static bool takes(const command *chosen, int id) {
    if (id >= OPTION_COUNT)
        return table[id].name != NULL;
    return (chosen->options | OPTION(JSON) | OPTION(HELP)) >> id & 1;
}

static const char *usage(const command *chosen) {
    return formatted("usage: ocellus %s [OPTION...]%s%s", chosen->name,
                     *chosen->operands ? " " : "", chosen->operands);
}

static void print_help(const command *chosen) {
    print("%s\n\n%s\n\n", usage(chosen), chosen->summary);
    for (int id = 0; id < MAX_OPTIONS; id++) {
        if (!takes(chosen, id))
            continue;
        const char *form =
            formatted("--%s %s", table[id].name, table[id].value ? table[id].value : "");
        if (strlen(form) > 24)
            print("  %s\n  %24s  %s\n", form, "", table[id].help);
        else
            print("  %-24s  %s\n", form, table[id].help);
    }
}

static _Noreturn void fail_usage(const command *chosen, const char *problem) {
    fail(EXIT_BAD_INPUT, "%s\n%s\n`ocellus %s --help` lists the options", problem, usage(chosen),
         chosen->name);
}

static void append(text_list *list, const char *text, int capacity) {
    if (!list->items)
        list->items = NEW(const char *, capacity);
    list->items[list->count++] = text;
}

// `word` is the last one that getopt_long has passed.
static const char *describe_mistake(const command *chosen, const char *word) {
    int id = optopt - FIRST_OPTION_CODE;
    if (id >= 0 && table[id].value)
        return formatted("--%s needs a value: %s", table[id].name, table[id].value);
    if (id >= 0)
        return formatted("--%s takes no value", table[id].name);
    return formatted("%s has no option %s", chosen->name, optopt ? formatted("-%c", optopt) : word);
}

const arguments *parse_arguments(const command *chosen, int count, char **words) {
    if (chosen->own_options)
        memcpy(table + OPTION_COUNT, chosen->own_options, MAX_OWN_OPTIONS * sizeof *table);
    struct option known[MAX_OPTIONS + 1] = {0};
    for (int id = 0, used = 0; id < MAX_OPTIONS; id++)
        if (takes(chosen, id))
            known[used++] =
                (struct option){table[id].name, table[id].value ? required_argument : no_argument,
                                NULL, FIRST_OPTION_CODE + id};

    arguments *given = NEW(arguments, 1);
    opterr = 0;
    for (int code; (code = getopt_long(count, words, "-h", known, NULL)) != -1;) {
        int id = code == 'h' ? OPTION_HELP : code - FIRST_OPTION_CODE;
        if (code == OPERAND_CODE) {
            append(&given->operands, optarg, count);
        } else if (id == OPTION_HELP) {
            print_help(chosen);
            finish(EXIT_DONE);
        } else if (id < 0) {
            fail_usage(chosen, describe_mistake(chosen, words[optind - 1]));
        } else {
            if (table[id].value && !*optarg)
                fail_option(id, optarg, table[id].value);
            append(&given->values[id], table[id].value ? optarg : "", count);
            given->options |= id < OPTION_COUNT ? UINT64_C(1) << id : 0;
        }
    }
    while (optind < count) // after "--"
        append(&given->operands, words[optind++], count);

    bool is_listing = given->options & OPTION(OPERATORS);
    if (is_listing &&
        (given->operands.count || given->options & ~(OPTION(OPERATORS) | OPTION(JSON))))
        fail_usage(chosen, "--operators goes with nothing but --json");
    if (given->operands.count < chosen->least_operands && !is_listing)
        fail_usage(chosen, formatted("%s needs %s", chosen->name, chosen->operands));
    if (given->operands.count > chosen->most_operands)
        fail_usage(chosen, formatted("%s does not expect \"%s\"", chosen->name,
                                     given->operands.items[chosen->most_operands]));
    return given;
}

option_id own_option(const char *name) {
    for (int id = OPTION_COUNT; id < MAX_OPTIONS && table[id].name; id++)
        if (!strcmp(table[id].name, name))
            return (option_id)id;
    abort(); // the command does not list it
}

void fail_option(option_id id, const char *value, const char *expected) {
    fail(EXIT_BAD_INPUT, "--%s takes %s, not \"%s\"", table[id].name, expected, printable(value));
}

const char *option_text(const arguments *given, option_id id) {
    const text_list *values = &given->values[id];
    return values->count ? values->items[values->count - 1] : NULL;
}

int64_t read_digits(const char **text) {
    if (!isdigit((uint8_t) * *text))
        return -1;
    char *end;
    int64_t value = strtoll(*text, &end, 10);
    *text = end;
    return value;
}

int option_integer(const arguments *given, option_id id, int lowest, int highest, int otherwise) {
    const char *text = option_text(given, id);
    if (!text)
        return otherwise;
    const char *rest = text;
    int64_t value = read_digits(&rest);
    if (*rest || value < lowest || value > highest)
        fail_option(id, text, formatted("a whole number from %d to %d", lowest, highest));
    return (int)value;
}

int option_numbers(const arguments *given, option_id id, float *numbers, int most) {
    const char *text = option_text(given, id);
    if (!text)
        return 0;
    const char *rest = text;
    for (int count = 0; count < most; count++) {
        char *end;
        numbers[count] = strtof(rest, &end);
        if (end == rest || !isfinite(numbers[count]))
            break;
        rest = end + strspn(end, " ");
        if (!*rest)
            return count + 1;
        if (*rest++ != ',')
            break;
    }
    fail_option(id, text,
                most == 1 ? "a number" : formatted("up to %d numbers with commas between", most));
}

void option_channels(const arguments *given, option_id id, float channels[3]) {
    int count = option_numbers(given, id, channels, 3);
    if (count == 2)
        fail_option(id, option_text(given, id), "one number or three");
    if (count == 1)
        channels[1] = channels[2] = channels[0];
}

void option_size(const arguments *given, option_id id, int *width, int *height) {
    const char *text = option_text(given, id);
    if (!text)
        return;
    const char *rest = text;
    int64_t across = read_digits(&rest);
    int64_t down = *rest == 'x' ? (rest++, read_digits(&rest)) : -1;
    if (*rest || across < 1 || down < 1 || across > INT_MAX || down > INT_MAX)
        fail_option(id, text, "WIDTHxHEIGHT, as in 256x128");
    *width = (int)across;
    *height = (int)down;
}

int option_choice(const arguments *given, option_id id) {
    const char *text = option_text(given, id);
    if (!text)
        return -1;
    char *choices = formatted("%s", table[id].value);
    for (int position = 0; choices; position++)
        if (!strcasecmp(strsep(&choices, "|"), text))
            return position;
    fail_option(id, text, table[id].value);
}
