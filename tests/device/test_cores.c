// Choosing cores, from imitations of boards' sysfs.
#include "device/cores.h"
#include "io/folder.h"

#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

static void put_text(char *path, const char *text) {
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    put_file(path, text, strlen(text));
}

// One word for each core.
static void describe_cores(const char *file, const char *speeds) {
    for (int core = 0; *speeds; core++, speeds += strspn(speeds, " ")) {
        char path[PATH_MAX];
        char text[32];
        int length = (int)strcspn(speeds, " ");
        snprintf(path, sizeof path, "devices/system/cpu/cpu%d/%s", core, file);
        snprintf(text, sizeof text, "%.*s\n", length, speeds);
        put_text(path, text);
        speeds += length;
    }
}

static cpu_set_t set_of(unsigned mask) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int core = 0; core < 32; core++)
        if (mask >> core & 1)
            CPU_SET(core, &set);
    return set;
}

// `kept_to` is 0 for anywhere.
static void check_choice(unsigned allowed, int asked, int threads, unsigned kept_to) {
    cpu_set_t set = set_of(allowed);
    oc_cores cores = oc_choose_cores(".", &set, asked);
    assert_int_equal(cores.threads, threads);
    assert_int_equal(cores.shuns_little, kept_to != 0);
    set = set_of(kept_to);
    assert_true(!kept_to || CPU_EQUAL(&cores.big, &set));
}

static void capacity_tells_big_cores(void **state) {
    (void)state;
    describe_cores("cpufreq/cpuinfo_max_freq", "9 9 9 9 1 1 1 1");
    describe_cores("cpu_capacity", "414 414 414 414 1024 1024 1002 1002");
    check_choice(0xff, 0, 4, 0xf0);
    check_choice(0xff, 2, 2, 0xf0);
    check_choice(0xff, 6, 6, 0);
    check_choice(0x3c, 0, 2, 0x30);
    check_choice(0x07, 0, 3, 0);
    describe_cores("cpu_capacity", "160 160 160 160 498 498 1024 1024");
    check_choice(0xff, 0, 4, 0xf0);
}

static void frequency_tells_them_where_capacity_does_not(void **state) {
    (void)state;
    describe_cores("cpu_capacity", "1024 1024 1024 1024 1024 1024");
    describe_cores("cpufreq/cpuinfo_max_freq", "1416000 1416000 1416000 1416000 1800000 1800000");
    check_choice(0x3f, 0, 2, 0x30);
    describe_cores("cpufreq/cpuinfo_max_freq", "4900000 4600000 4450000 4750000 4900000 4600000");
    check_choice(0x3f, 0, 6, 0);
}

static void all_cores_are_used_unless_each_is_described(void **state) {
    (void)state;
    check_choice(0x0f, 0, 4, 0);
    describe_cores("cpu_capacity", "400 400 1024");
    check_choice(0x0f, 0, 4, 0);
    describe_cores("cpu_capacity", "400 <unknown> 1024 -1");
    check_choice(0x0f, 0, 4, 0);
}

static void a_quota_lowers_the_default(void **state) {
    (void)state;
    char path[] = "fs/cgroup/cpu.max";
    put_text(path, "max 100000\n");
    check_choice(0xff, 0, 8, 0);
    put_text(path, "250000 100000\n");
    check_choice(0xff, 0, 2, 0);
    check_choice(0xff, 5, 5, 0);
    put_text(path, "50000 100000\n");
    check_choice(0xff, 0, 1, 0);
}

typedef struct meeting {
    pthread_barrier_t barrier;
    pthread_t caller;
    cpu_set_t of_worker;
} meeting;

static void note_affinity(void *context, size_t index) {
    (void)index;
    meeting *met = context;
    if (!pthread_equal(pthread_self(), met->caller))
        sched_getaffinity(0, sizeof met->of_worker, &met->of_worker);
    pthread_barrier_wait(&met->barrier);
}

static void workers_keep_to_big_cores_and_the_caller_stays_free(void **state) {
    (void)state;
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    oc_cores cores = {.threads = 2, .shuns_little = true};
    CPU_SET(sched_getcpu(), &cores.big);
    meeting met = {.caller = pthread_self()};
    pthread_barrier_init(&met.barrier, NULL, 2);
    pthreadpool_t threads = oc_start_threads(&cores);
    pthreadpool_parallelize_1d(threads, note_affinity, &met, 2, 0);
    pthreadpool_destroy(threads);
    assert_true(CPU_EQUAL(&met.of_worker, &cores.big));
    CPU_XOR(&cores.big, &cores.big, &before);
    oc_leave_little_core(&cores);
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(capacity_tells_big_cores),
        folder_test(frequency_tells_them_where_capacity_does_not),
        folder_test(all_cores_are_used_unless_each_is_described),
        folder_test(a_quota_lowers_the_default),
        cmocka_unit_test(workers_keep_to_big_cores_and_the_caller_stays_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
