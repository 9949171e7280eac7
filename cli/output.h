// All that the command line prints. Text from a model, a file or a driver may hold any bytes.
#pragma once

#include "process.h"

#include <cJSON.h>

// Drivers print on standard output, so results go to a copy of it and the original is pointed at
// standard error.
void open_output(void);
bool flush_output(void); // false if the results could not be written
bool close_output(void); // false, after saying so, if the results could not be written

// Foreign text must go through printable or printable_lines first.
PRINTF(1) void print(const char *format, ...);
// False, with nothing written, if the results go to a terminal.
bool print_binary(const void *data, size_t bytes);
// With control characters and stray bytes spelled out, as in \x1b.
const char *printable(const char *text);
// The same, but tabs and line breaks stay, and `indent` follows each break.
const char *printable_lines(const char *text, const char *indent);
// True for what moves the cursor or reorders a line.
bool is_control(uint32_t code);
// Puts any text on standard error.
void warn_user(const char *message);

// JSON items last until finish.
void print_report(const cJSON *report);
cJSON *append_object(cJSON *list);
void add_text(cJSON *object, const char *key, const char *text); // null for null
// To 7 digits; null if it is not finite.
void add_measure(cJSON *object, const char *key, double value);
