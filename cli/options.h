// Commands and their options. A new option is an id here and a row in options.c; a new command is
// a file that defines a `command`, and a row in main.c.
#pragma once

#include "process.h"

typedef enum option_id {
    OPTION_DEVICE,
    OPTION_STRICT,
    OPTION_LIMITS,
    OPTION_PRECISION,
    OPTION_TUNING,
    OPTION_NO_CACHE,
    OPTION_THREADS,
    OPTION_KERNEL,
    OPTION_INPUT,
    OPTION_SHAPE,
    OPTION_CAMERA,
    OPTION_FRAME_SIZE,
    OPTION_FRAME_FORMAT,
    OPTION_FRAME_RATE,
    OPTION_YUV,
    OPTION_FRAMES,
    OPTION_NORMALIZE,
    OPTION_MEAN,
    OPTION_STD,
    OPTION_SCALE,
    OPTION_MODEL_ORDER,
    OPTION_FIT,
    OPTION_PAD,
    OPTION_LABELS,
    OPTION_OUT,
    OPTION_TENSOR,
    OPTION_EXPECT,
    OPTION_REPRODUCE,
    OPTION_DEQUANTIZE,
    OPTION_OPERATORS,
    OPTION_BOXES,
    OPTION_THRESHOLD,
    OPTION_OVERLAP,
    OPTION_DRAW,
    OPTION_CLASSES,
    OPTION_PLAN,
    OPTION_SOURCE,
    OPTION_STEPS,
    OPTION_RUNS,
    OPTION_SECONDS,
    OPTION_SAVE,
    OPTION_PROBE,
    OPTION_SHADER,
    OPTION_BENCH,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_COUNT,
} option_id;

// Sets of options.
#define OPTION(name) (UINT64_C(1) << OPTION_##name)
#define PHOTO_OPTIONS                                                                              \
    (OPTION(NORMALIZE) | OPTION(MEAN) | OPTION(STD) | OPTION(SCALE) | OPTION(MODEL_ORDER) |        \
     OPTION(FIT) | OPTION(PAD))
#define STREAM_OPTIONS                                                                             \
    (OPTION(CAMERA) | OPTION(FRAME_SIZE) | OPTION(FRAME_FORMAT) | OPTION(FRAME_RATE) |             \
     OPTION(YUV) | OPTION(FRAMES))
#define BOX_OPTIONS (OPTION(BOXES) | OPTION(THRESHOLD) | OPTION(OVERLAP))
#define MODEL_OPTIONS                                                                              \
    (OPTION(DEVICE) | OPTION(STRICT) | OPTION(LIMITS) | OPTION(PRECISION) | OPTION(THREADS) |      \
     OPTION(TUNING) | OPTION(NO_CACHE) | OPTION(KERNEL) | OPTION(INPUT) | OPTION(SHAPE) |          \
     PHOTO_OPTIONS)

typedef struct option_row {
    const char *name;
    const char *value; // null for a flag
    const char *help;
} option_row;

// Those of a command's own follow OPTION_COUNT, and are in no set.
enum {
    MAX_OWN_OPTIONS = 10,
    MAX_OPTIONS = OPTION_COUNT + MAX_OWN_OPTIONS
};

typedef struct text_list {
    const char **items;
    int count;
} text_list;

typedef struct arguments {
    text_list operands;
    text_list values[MAX_OPTIONS]; // each time that the option was given; "" for a flag
    uint64_t options;              // the set of those given
} arguments;

typedef struct command {
    const char *name;
    const char *operands; // as the usage line shows them
    const char *summary;
    int least_operands;
    int most_operands;
    uint64_t options;              // besides --json and --help
    const option_row *own_options; // null, or MAX_OWN_OPTIONS of them
    exit_status (*run)(const arguments *given);
    // If set, the next word picks the command that runs.
    const struct command *(*choose)(const char *word);
} command;

extern const command bench_command, devices_command, inspect_command, run_command, tune_command,
    verify_command, doctor_command, image_command;

// `words[0]` is the command's name. Finishes the process after --help or bad usage.
const arguments *parse_arguments(const command *chosen, int count, char **words);

option_id own_option(const char *name);

// The rest take an option's last value, and fail if it is not of the kind asked for.
const char *option_text(const arguments *given, option_id id); // null if it was not given
int option_integer(const arguments *given, option_id id, int lowest, int highest, int otherwise);
// Reads up to `most` finite numbers with commas between them, and returns how many.
int option_numbers(const arguments *given, option_id id, float *numbers, int most);
// Three numbers, or one for all three. Without the option they stay as they are.
void option_channels(const arguments *given, option_id id, float channels[3]);
// "WIDTHxHEIGHT". Without the option they stay as they are.
void option_size(const arguments *given, option_id id, int *width, int *height);
// The position of the value in the "a|b|c" of the option's row; -1 if it was not given.
int option_choice(const arguments *given, option_id id);

// Reads a whole number of plain digits, and moves `text` past it; -1 if there is none.
int64_t read_digits(const char **text);
_Noreturn void fail_option(option_id id, const char *value, const char *expected);
