#pragma once

#include <complex>
#include <cstddef>

// OpenBLAS has all of LAPACK, and no header for it. Fortran passes the lengths of strings last.
// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
extern "C" {

void sgesdd_(const char* job, const int* m, const int* n, float* a, const int* lda, float* s,
             float* u, const int* ldu, float* vt, const int* ldvt, float* work, const int* lwork,
             int* iwork, int* info, std::size_t);
void dgesdd_(const char* job, const int* m, const int* n, double* a, const int* lda, double* s,
             double* u, const int* ldu, double* vt, const int* ldvt, double* work, const int* lwork,
             int* iwork, int* info, std::size_t);
void cgesdd_(const char* job, const int* m, const int* n, float* a, const int* lda, float* s,
             float* u, const int* ldu, float* vt, const int* ldvt, float* work, const int* lwork,
             float* rwork, int* iwork, int* info, std::size_t);
void zgesdd_(const char* job, const int* m, const int* n, double* a, const int* lda, double* s,
             double* u, const int* ldu, double* vt, const int* ldvt, double* work, const int* lwork,
             double* rwork, int* iwork, int* info, std::size_t);

void ztpqrt_(const int* m, const int* n, const int* l, const int* nb, std::complex<double>* a,
             const int* lda, std::complex<double>* b, const int* ldb, std::complex<double>* t,
             const int* ldt, std::complex<double>* work, int* info);
void zgesvd_(const char* job_u, const char* job_vt, const int* m, const int* n,
             std::complex<double>* a, const int* lda, double* s, std::complex<double>* u,
             const int* ldu, std::complex<double>* vt, const int* ldvt, std::complex<double>* work,
             const int* lwork, double* rwork, int* info, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
