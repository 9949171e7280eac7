// A routine's instructions: those of the program that are live, numbered anew.
#pragma once

#include "compiler/ir.h"
#include "compiler/routine.h"

// Step N leaves its result in value N. `immediate` is the value of a variable, the site of a read,
// or the step that control may jump behind.
typedef struct routine_step {
    ir_operation operation;
    ir_type operand_type; // of a lane of the first
} routine_step;
