// A SPIR-V compute module. It needs an optional feature of Vulkan only if the kernel uses one.
#pragma once

#include "compiler/ir.h"

// The text holds the module's words, in the host's byte order.
void oc_emit_spirv(const ir_program *program, oc_text *text);
