#pragma once

namespace gpudiag {

/// Several lambdas as one visitor of a `std::variant`.
template <class... Visitors>
struct Overloaded : Visitors... {  // NOLINT(misc-multiple-inheritance)
    using Visitors::operator()...;
};

template <class... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace gpudiag
