#include "lib/base/dtype_aliases.hpp"

#include <cctype>
#include <string>

namespace gpudiag {
namespace {

struct Alias {
    std::string_view name;
    ElementType element;
};

using enum Dtype;

/// `float` and `int` are as in C and PyTorch. The fnuz kinds of fp8 are other formats.
// clang-format off
constexpr auto aliases = std::to_array<Alias>({
    {"float32", {fp32}}, {"float", {fp32}}, {"single", {fp32}}, {"f32", {fp32}},
    {"float64", {fp64}}, {"double", {fp64}}, {"f64", {fp64}},
    {"float16", {fp16}}, {"half", {fp16}}, {"f16", {fp16}},
    {"bfloat16", {bf16}},
    {"tfloat32", {tf32}}, {"tensorfloat32", {tf32}},
    {"float8-e4m3fn", {fp8}}, {"fp8-e4m3", {fp8}}, {"fp8-e4m3fn", {fp8}}, {"f8-e4m3", {fp8}},
    {"e4m3", {fp8}}, {"float8", {fp8}},
    {"float8-e5m2", {fp8_e5m2}}, {"f8-e5m2", {fp8_e5m2}}, {"e5m2", {fp8_e5m2}},
    {"i8", {int8}}, {"i16", {int16}}, {"short", {int16}},
    {"i32", {int32}}, {"int", {int32}}, {"i64", {int64}}, {"long", {int64}},
    {"u8", {uint8}}, {"u16", {uint16}}, {"u32", {uint32}}, {"u64", {uint64}},
    {"complex64", {fp32, true}}, {"cfloat", {fp32, true}}, {"c64", {fp32, true}},
    {"complex128", {fp64, true}}, {"cdouble", {fp64, true}}, {"c128", {fp64, true}},
});
// clang-format on

}  // namespace

std::string_view ElementType::name() const {
    if (is_complex) {
        return type == fp64 ? "complex128" : "complex64";
    }
    return name_of(type);
}

std::optional<ElementType> element_type_named(std::string_view name) {
    for (const std::string_view module : {"torch.", "numpy.", "np.", "jnp.", "tl.", "ml_dtypes."}) {
        name.remove_prefix(name.starts_with(module) ? module.size() : 0);
    }
    name.remove_suffix(name.ends_with("_t") ? 2 : 0);
    std::string plain(name);
    std::ranges::transform(plain, plain.begin(),
                           [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); });
    if (const auto own = from_name<Dtype>(plain)) {
        return ElementType{*own};
    }
    const auto* const alias = std::ranges::find(aliases, plain, &Alias::name);
    return alias == aliases.end() ? std::nullopt : std::optional(alias->element);
}

}  // namespace gpudiag
