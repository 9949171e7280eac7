// Devices as text and as JSON. That JSON is also the file that --limits reads.
#pragma once

#include "output.h"

void print_device(const oc_device_info *info);

// {format, devices: [], missing: []}
cJSON *create_device_report(void);
// Takes what an oc_device_visitor does, and returns the object that it added to one of the lists.
cJSON *add_device(cJSON *report, const oc_device_info *info, const char *missing);

// A built-in profile by its name, or else the one in a report's file.
const oc_profile *find_profile(const char *name_or_path);
