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

// Around a user's kernel, the files that declare what it may use are shared.
typedef enum token_origin {
    ORIGIN_LIBRARY,
    ORIGIN_SHARED,
    ORIGIN_USER,
} token_origin;

typedef struct token {
    token_kind kind;
    const char *text;
    uint32_t bits; // of a number
    const char *path;
    int line;
    int column;
    token_origin origin;
} token;

// The tokens of a kernel and, once each, of the files that it includes in quotes; the last is
// TOKEN_END.
const token *oc_tokenise(oc_scope *scope, const oc_kernel *kernel);

// Throws OC_INVALID, with the token's file, line and column in front.
OC_PRINTF(3, 4)
_Noreturn void oc_reject_at(oc_scope *scope, const token *at, const char *format, ...);
