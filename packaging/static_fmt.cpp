// conda-forge has fmt only as a shared library, and as headers alone it adds a second or two to the
// compiling of every file. This is its compiled part, for the packages.

#include <fmt/format-inl.h>

namespace fmt::detail {

template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);

}  // namespace fmt::detail

template std::locale fmt::locale_ref::get<std::locale>() const;
