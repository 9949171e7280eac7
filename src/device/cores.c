// Threads meet after every step, so one on a little core, or one that is throttled, slows them all.
#include "device/cores.h"

#include "base/numbers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

// The first two numbers in a file; 0 for each that is missing.
static void read_numbers(const char *path, long numbers[2]) {
    char line[64] = "";
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    char *rest;
    numbers[0] = strtol(line, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

// Returns whether the file tells the speed of every core, and some are much slower than others.
// Only the slowest kind is little: a phone's middle cores are worth using.
static bool find_big(const char *sys, const char *file, const cpu_set_t *allowed, cpu_set_t *big) {
    long speeds[CPU_SETSIZE] = {0};
    long slowest = LONG_MAX;
    long fastest = 0;
    for (int core = 0; core < CPU_SETSIZE && slowest > 0; core++) {
        if (!CPU_ISSET(core, allowed))
            continue;
        char path[PATH_MAX];
        long numbers[2];
        snprintf(path, sizeof path, "%s/devices/system/cpu/cpu%d/%s", sys, core, file);
        read_numbers(path, numbers);
        speeds[core] = numbers[0];
        slowest = (long)oc_min(slowest, speeds[core]);
        fastest = (long)oc_max(fastest, speeds[core]);
    }
    if (slowest <= 0 || (double)slowest > 0.85 * (double)fastest)
        return false;
    CPU_ZERO(big);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if ((double)speeds[core] > 1.1 * (double)slowest)
            CPU_SET(core, big);
    return true;
}

static int cores_in_quota(const char *sys) {
    char path[PATH_MAX];
    long quota[2];
    snprintf(path, sizeof path, "%s/fs/cgroup/cpu.max", sys);
    read_numbers(path, quota);
    return quota[0] > 0 && quota[1] > 0 ? (int)oc_clamp(quota[0] / quota[1], 1, INT_MAX) : INT_MAX;
}

oc_cores oc_choose_cores(const char *sys, const cpu_set_t *allowed, int threads) {
    oc_cores cores = {.big = *allowed};
    bool has_little = find_big(sys, "cpu_capacity", allowed, &cores.big) ||
                      find_big(sys, "cpufreq/cpuinfo_max_freq", allowed, &cores.big);
    int count = CPU_COUNT(&cores.big);
    cores.threads = threads ? threads : (int)oc_min(count, cores_in_quota(sys));
    cores.shuns_little = has_little && cores.threads <= count;
    return cores;
}

oc_cores oc_own_cores(int threads) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) // there are more than a set holds
        return (oc_cores){.threads = threads};
    return oc_choose_cores("/sys", &allowed, threads);
}

// Returns whether it did; `before` must then be put back.
static bool keep_to_big(const oc_cores *cores, cpu_set_t *before) {
    if (!cores->shuns_little || sched_getaffinity(0, sizeof *before, before) != 0)
        return false;
    cpu_set_t both;
    CPU_AND(&both, before, &cores->big);
    return sched_setaffinity(0, sizeof both, &both) == 0;
}

pthreadpool_t oc_start_threads(const oc_cores *cores) {
    cpu_set_t before;
    bool is_kept = keep_to_big(cores, &before); // new threads inherit it
    pthreadpool_t threads = pthreadpool_create(cores->threads);
    if (is_kept)
        sched_setaffinity(0, sizeof before, &before);
    return threads;
}

void oc_leave_little_core(const oc_cores *cores) {
    cpu_set_t before;
    if (cores->shuns_little && !CPU_ISSET(sched_getcpu(), &cores->big) &&
        keep_to_big(cores, &before))
        sched_setaffinity(0, sizeof before, &before);
}
