#pragma once

#include "device/backend.h"

extern const oc_backend oc_cpu_backend;
