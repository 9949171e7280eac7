#include "plan_report.h"

#include "photo.h"
#include "tensors.h"

#include <inttypes.h>

void print_plan(const model *loaded, const oc_plan *plan) {
    const oc_plan_info *info = oc_plan_describe(plan);
    print("device   %s: %s (%s)\n", info->device->name, printable(info->device->gpu),
          printable(info->device->driver));
    if (info->choice)
        print("choice   %s\n", printable(info->choice));
    if (*info->device->profile)
        print("limits   those of %s\n", printable(info->device->profile));
    else if (option_text(loaded->given, OPTION_LIMITS))
        print("limits   none: a profile does not apply to a host device\n");
    if (precision_option(loaded->given) == OC_PRECISION_FP16)
        print("storage  %s\n",
              info->precision == OC_PRECISION_FP16 ? "fp16" : "fp32: a host device has no fp16");
    print("plan     %d steps%s, %d programs, %.1f MB of activations, %.1f MB of weights\n",
          info->steps, info->cpu_steps ? formatted(" (%d left to the CPU)", info->cpu_steps) : "",
          info->programs, (double)info->activation_bytes / 1e6, (double)info->weight_bytes / 1e6);
    for (int i = 0; i < loaded->input_count; i++) {
        const char *path = loaded->inputs[i].path;
        const oc_photo_params *photo = oc_plan_photo(plan, i);
        print_tensor("input", oc_plan_input(plan, i), path ? formatted(" from %s", path) : "");
        if (photo)
            print("photo    %s\n", photo_text(photo));
    }
}

void add_plan(cJSON *report, const model *loaded, const oc_plan *plan) {
    const oc_plan_info *info = oc_plan_describe(plan);
    add_text(report, "device", info->device->name);
    add_text(report, "gpu", info->device->gpu);
    add_text(report, "driver", info->device->driver);
    add_text(report, "choice", info->choice);
    add_text(report, "profile", *info->device->profile ? info->device->profile : NULL);
    add_text(report, "precision", info->precision == OC_PRECISION_FP16 ? "fp16" : "fp32");
    cJSON_AddNumberToObject(report, "steps", info->steps);
    cJSON_AddNumberToObject(report, "cpu_steps", info->cpu_steps);
    add_text(report, "notice", info->notice);
    cJSON_AddNumberToObject(report, "tuned_steps", info->tuned_steps);
    cJSON_AddNumberToObject(report, "programs", info->programs);
    cJSON_AddNumberToObject(report, "activation_bytes", (double)info->activation_bytes);
    cJSON_AddNumberToObject(report, "weight_bytes", (double)info->weight_bytes);
    cJSON *inputs = cJSON_AddArrayToObject(report, "inputs");
    for (int i = 0; i < loaded->input_count; i++) {
        cJSON *input = append_tensor(inputs, oc_plan_input(plan, i));
        add_text(input, "file", loaded->inputs[i].path);
        if (oc_plan_photo(plan, i))
            add_photo(input, oc_plan_photo(plan, i));
    }
}

void print_steps(const oc_plan *plan, const double *milliseconds) {
    print("\nstep %s%10s %12s  %-28s %-24s %s\n", milliseconds ? "       ms " : "", "outputs",
          "work", "kernel", "variant", "node");
    const oc_step_info *step;
    for (int i = 0; (step = oc_plan_step(plan, i)); i++)
        print("%4d %s%10" PRId64 " %12" PRId64 "  %-28s %-24s %s\n", i,
              milliseconds ? formatted("%9.4f ", milliseconds[i]) : "", step->output_count,
              step->work, printable(step->kernel), printable(step->variant), printable(step->name));
}

void add_steps(cJSON *report, const oc_plan *plan, const double *milliseconds) {
    cJSON *list = cJSON_AddArrayToObject(report, "step_list");
    const oc_step_info *step;
    for (int i = 0; (step = oc_plan_step(plan, i)); i++) {
        cJSON *item = append_object(list);
        add_text(item, "name", step->name);
        add_text(item, "kernel", step->kernel);
        add_text(item, "variant", step->variant);
        add_text(item, "fault", step->fault);
        cJSON_AddNumberToObject(item, "output_count", (double)step->output_count);
        cJSON_AddNumberToObject(item, "work", (double)step->work);
        if (milliseconds)
            add_measure(item, "ms", milliseconds[i]);
    }
}
