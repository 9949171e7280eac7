// Work in a child process, so that a driver's crash or hang is a finding.
#pragma once

#include "process.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct child {
    pid_t process;
    int pipe;
    int seconds; // that it may stay silent
    bool has_hung;
} child;

// What `work` writes to `parent` arrives at once.
child start_child(void (*work)(void *context, FILE *parent), void *context, int seconds);
// False if it has died or hung.
bool receive(child *from, void *message, size_t bytes);
// Returns how it ended, for a child that should have gone on.
const char *end_child(const child *ended);
