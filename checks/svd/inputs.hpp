#pragma once

#include "checks/svd/matrix.hpp"
#include "lib/base/dtype.hpp"
#include "lib/base/random.hpp"

namespace gpudiag::svd {

enum class Data : std::uint8_t { normal, zeros, rank_one, ill_conditioned, repeated, single_entry };
inline constexpr auto data_names =
    name_list("normal", "zeros", "rank-one", "ill-conditioned", "repeated", "single-entry");
constexpr Names names_of(Data /*tag*/) { return data_names; }

struct InputSpec {
    std::size_t rows = 1;
    std::size_t cols = 1;  ///< At most `rows`.
    bool is_complex = false;
    Dtype type = Dtype::fp32;
    Data data = Data::normal;
    double condition = 1e6;
};

/// Rounded to the type. `ill_conditioned` has singular values that fall from 1 to 1 / condition in
/// nearly equal ratios; `repeated` has 1 for the first half of them, and 1/2 for the rest.
Columns make_input(ThreadPool& pool, const InputSpec& spec, Random random);

}  // namespace gpudiag::svd
