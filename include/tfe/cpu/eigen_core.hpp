#pragma once

#if !__has_include(<Eigen/Core>)
#error \
    "This part of tfe needs Eigen: on Debian, apt install libeigen3-dev and -I/usr/include/eigen3"
#endif

// GCC 12 takes the deliberately undefined vectors inside its AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop
