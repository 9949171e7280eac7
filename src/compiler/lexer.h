#pragma once

#include "base/scope.h"
#include "kernel/call.h"

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_SIGN,
    TOKEN_INT,
    TOKEN_UINT,
    TOKEN_FLOAT,
} token_kind;

typedef struct token {
    token_kind kind;
    const char *text;
    uint32_t bits; // of a number
    const char *path;
    int line;
    int column;
} token;

// The tokens of a kernel and, once each, of the files that it includes in quotes; the last is
// TOKEN_END.
const token *oc_tokenise(oc_scope *scope, const oc_kernel *kernel);

// Throws OC_INVALID, with the token's file, line and column in front.
OC_PRINTF(3, 4)
_Noreturn void oc_reject_at(oc_scope *scope, const token *at, const char *format, ...);
