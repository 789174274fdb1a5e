/* What the kernels and clang's intrinsics need of the C library. It stands in for Microsoft's
 * headers, which Debian may not distribute. */
#ifndef FC_C_LIBRARY_H
#define FC_C_LIBRARY_H

#include <stddef.h>

#define INFINITY __builtin_inff()

double exp(double), fabs(double), frexp(double, int *), ldexp(double, int), log(double);
double sqrt(double);
float expf(float), fabsf(float), logf(float), sqrtf(float);
long lrint(double), lrintf(float);

void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int strcmp(const char *, const char *);

typedef char jmp_buf[256];
void *malloc(size_t), *_aligned_malloc(size_t, size_t);
void free(void *), _aligned_free(void *);

#endif
