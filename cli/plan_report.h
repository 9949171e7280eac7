// What every command that makes a plan says about it, as text or as JSON.
#pragma once

#include "model.h"
#include "output.h"

// The device, the plan's size, and the inputs with what is applied to them.
void print_plan(const model *loaded, const oc_plan *plan);
void add_plan(cJSON *report, const model *loaded, const oc_plan *plan);

// `milliseconds` has a time for each step, or is null.
void print_steps(const oc_plan *plan, const double *milliseconds);
void add_steps(cJSON *report, const oc_plan *plan, const double *milliseconds);
