// cuBLAS 12.VERSION, or with IS_CUSOLVER a cuSOLVER that needs a function which came with 12.8.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

#ifdef IS_CUSOLVER
int cublasNewFunction();
int cusolverWork() { return cublasNewFunction(); }

int cusolverGetProperty(int part, int* value) {
    *value = part == 0 ? 11 : 7;
    return 0;
}
#else
#if VERSION >= 8
int cublasNewFunction() { return 0; }
#endif

int cublasGetProperty(int part, int* value) {
    *value = part == 0 ? 12 : VERSION;
    return 0;
}
#endif
}
// NOLINTEND(readability-identifier-naming)
