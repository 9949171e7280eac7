#include "options.h"
#include "output.h"

#include <string.h>

static const command *const commands[] = {
    &devices_command, &inspect_command, &run_command,  &verify_command,
    &doctor_command,  &bench_command,   &tune_command, &image_command,
};

static void print_overview(void) {
    print("usage: ocellus COMMAND [OPTION...] [MODEL [FILE...]]\n\n"
          "Runs neural networks and vision kernels on a GPU or the CPU.\n\n");
    for (int i = 0; i < COUNT(commands); i++)
        print("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    print("\n`ocellus COMMAND --help` lists a command's options; `ocellus --version` gives the "
          "version.\n"
          "Exit status: 0 done, 1 wrong result, 2 bad usage or file, 3 unsupported model, 4 no "
          "device.\n");
}

static exit_status dispatch(int count, char **words) {
    const char *first = count ? words[0] : "";
    if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        print_overview();
        return EXIT_DONE;
    }
    if (!strcmp(first, "--version")) {
        print("ocellus %s\n", oc_version());
        return EXIT_DONE;
    }
    const char *names = "";
    for (int i = 0; i < COUNT(commands); i++) {
        if (!strcmp(first, commands[i]->name) && commands[i]->choose) {
            const command *chosen = commands[i]->choose(count > 1 ? words[1] : "");
            return chosen->run(parse_arguments(chosen, count - 1, words + 1));
        }
        if (!strcmp(first, commands[i]->name))
            return commands[i]->run(parse_arguments(commands[i], count, words));
        names = formatted("%s%s%s", names, i ? ", " : "", commands[i]->name);
    }
    fail(EXIT_BAD_INPUT, "%s; the first word is one of %s\n`ocellus --help` says more",
         count ? formatted("\"%s\" is not a command", printable(first)) : "no command was given",
         names);
}

int main(int argc, char **argv) {
    start();
    finish(dispatch(argc - 1, argv + 1));
}
