// The instruction sets that micro-kernels are built for, in rising order. cmake/simd.cmake has
// their flags.
#pragma once

// Calls a macro with each set's name, and whether this processor has it.
// clang-format off
#if defined(__x86_64__)
#define OC_EACH_SET(X)                                                                             \
    X(baseline, true)                                                                              \
    X(avx2, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))                       \
    X(avx512, __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&          \
              __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni"))
#elif defined(__aarch64__)
#define OC_EACH_SET(X) X(neon, true) X(neon_dot, getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
#elif defined(__arm__)
// The bits are NEON and VFPv4, which C libraries name differently.
#define OC_EACH_SET(X) X(baseline, true) X(neon, (getauxval(AT_HWCAP) & 0x11000) == 0x11000)
#else
#define OC_EACH_SET(X) X(baseline, true)
#endif
// clang-format on
