// A SPIR-V 1.0 compute module that needs no optional feature of Vulkan.
#pragma once

#include "compiler/ir.h"

// The text holds the module's words, in the host's byte order.
void oc_emit_spirv(const ir_program *program, oc_text *text);
