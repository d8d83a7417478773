#pragma once

#include "checks/svd/errors.hpp"
#include "kernels/svd/task.hpp"

/// Between the solver's arrays and the CPU's matrices.
namespace gpudiag::svd {

/// The tall matrix as the solver takes it.
template <class R>
HostArray<R> packed(ThreadPool& pool, const Columns& a, const Layout& layout);

/// A tall matrix in `reals`, to which they refer. If `adjoint`, it is stored as its adjoint.
template <class R>
Columns columns_of(const HostArray<R>& reals, const Layout& layout, bool adjoint);

/// All but the long factor.
template <class R>
Decomposition short_parts(ThreadPool& pool, const Factors<R>& factors, const Layout& layout);

template <class R>
Decomposition unpacked(ThreadPool& pool, const Factors<R>& factors, const Layout& layout);

}  // namespace gpudiag::svd
