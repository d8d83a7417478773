#include "kernels/sm_sweep/model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace gpudiag::sm_sweep {
namespace {

using Words = std::span<const Word>;

Words plane_of(Words operands, unsigned plane) {
    return operands.subspan(std::size_t{plane} * plane_words, plane_words);
}

/// `step(i, a, b, c)` is value i.
std::vector<Word> numbers(Words operands, Dtype type,
                          const std::function<double(unsigned, double, double, double)>& step) {
    std::vector<Word> answers(plane_words);
    for (unsigned i = 0; i < plane_words * sizeof(Word) / format_of(type).bytes; ++i) {
        const auto operand = [&](unsigned plane) {
            return element_at(plane_of(operands, plane), type, i);
        };
        set_element(answers, type, i, step(i, operand(0), operand(1), operand(2)));
    }
    return answers;
}

std::vector<Word> words(Words operands,
                        const std::function<Word(unsigned, Word, Word, Word)>& step) {
    std::vector<Word> answers(plane_words);
    for (unsigned i = 0; i < plane_words; ++i) {
        answers[i] =
            step(i, operands[i], operands[plane_words + i], operands[(2 * plane_words) + i]);
    }
    return answers;
}

template <class T>
T float_step(FloatStep step, T a, T b, T c) {
    switch (step) {
        case FloatStep::fused: return std::fma(a, b, c);
        case FloatStep::product: return a * b;
        case FloatStep::sum: return a + b;
        case FloatStep::product_error: return std::fma(a, b, -(a * b));
        case FloatStep::quotient: return a / b;
        default: return std::sqrt(std::fabs(a));
    }
}

template <class T>
std::vector<Word> floats(Words operands, FloatStep first, FloatStep last) {
    return numbers(operands, dtype_of<T>(), [&](unsigned i, double a, double b, double c) {
        return float_step(step_at(i, last, first), static_cast<T>(a), static_cast<T>(b),
                          static_cast<T>(c));
    });
}

Word integer_step(unsigned i, Word a, Word b, Word c) {
    switch (step_at(i, IntegerStep::quotient)) {
        case IntegerStep::low_product: return (a * b) + c;
        case IntegerStep::high_product: return static_cast<Word>(std::uint64_t{a} * b >> 32U);
        case IntegerStep::sum: return a + b - c;
        case IntegerStep::logic: return (a & b) ^ c;
        case IntegerStep::rotation: return std::rotl(a, static_cast<int>(b % 32));
        case IntegerStep::bit_counts:
            return std::popcount(a) + (256 * std::countl_zero(b >> (c % 32)));
        default: return a / ((b >> (c % 32)) | 1U);
    }
}

Word shuffled(Words operands, unsigned i) {
    const unsigned lane = i % 32;
    const unsigned reach = reach_at(i);
    const Words warp = operands.subspan(i - lane, 32);
    switch (step_at(i, ShuffleStep::ballot)) {
        case ShuffleStep::any_lane: return warp[operands[plane_words + i] % 32];
        case ShuffleStep::butterfly: return warp[lane ^ reach];
        case ShuffleStep::up: return warp[lane >= reach ? lane - reach : lane];
        case ShuffleStep::down: return warp[lane + reach < 32 ? lane + reach : lane];
        default:
            Word votes = 0;
            for (unsigned voter = 0; voter < 32; ++voter) {
                votes |= (warp[voter] % 2) << voter;
            }
            return votes;
    }
}

Word atomic_step(unsigned i, Word a, Word b, Word c) {
    switch (step_at(i, AtomicStep::min)) {
        case AtomicStep::add: return a + b + c;
        case AtomicStep::exclusive_or: return a ^ b ^ c;
        case AtomicStep::max: return std::max({a, b, c});
        default: return std::min({a, b, c});
    }
}

std::vector<Word> folded(Words operands, unsigned shared_words) {
    std::vector<Word> answers = words(operands, [](unsigned i, Word, Word, Word) { return i; });
    for (unsigned slot = 0; slot < shared_words; ++slot) {
        answers[slot % plane_words] ^= operands[slot];
    }
    return answers;
}

std::vector<Word> in_boxes(Words operands) {
    std::vector<Word> answers(plane_words);
    for (unsigned i = 0; i < plane_words; ++i) {
        const unsigned row = i % box_words / swizzle_words;
        const unsigned col = (i / box_words * swizzle_words) + (i % swizzle_words);
        answers[swizzled(i)] = operands[(row * plane_side) + col];
    }
    return answers;
}

/// By fused multiply-adds in Sum, since the CPU back end has no tensor cores.
template <class Sum>
std::vector<Word> products(Words operands, Tensors shape) {
    const unsigned depth = shape.depth();
    std::array<std::vector<Sum>, 2> values;
    for (const unsigned plane : {0, 1}) {
        for (unsigned i = 0; i < shape.products() * shape.rows * depth; ++i) {
            values.at(plane).push_back(
                static_cast<Sum>(element_at(plane_of(operands, plane), shape.type, i)));
        }
    }
    std::vector<Word> answers(plane_words);
    for (unsigned i = 0; i < shape.products() * shape.rows * shape.cols; ++i) {
        const unsigned row = i / shape.cols;
        const unsigned col = (row / shape.rows * shape.cols) + (i % shape.cols);
        Sum sum = 0;
        for (unsigned k = 0; k < depth; ++k) {
            sum = std::fma(values[0][(row * depth) + k], values[1][(col * depth) + k], sum);
        }
        set_element(answers, shape.sum_type(), i, sum);
    }
    return answers;
}

}  // namespace

double element_at(Words plane, Dtype type, std::size_t index) {
    return decode(type, load_bits(std::as_bytes(plane), type, index));
}

void set_element(std::span<Word> plane, Dtype type, std::size_t index, double value) {
    store_nearest(std::as_writable_bytes(plane), type, index, value);
}

double approximated_at(Words operands, unsigned index) {
    const double x = element_at(operands, Dtype::fp32, index);
    switch (step_at(index, ApproximateStep::cosine)) {
        case ApproximateStep::reciprocal: return 1 / x;
        case ApproximateStep::reciprocal_root: return 1 / std::sqrt(x);
        case ApproximateStep::exp2: return std::exp2(x);
        case ApproximateStep::log2: return std::log2(x);
        case ApproximateStep::sine: return std::sin(x);
        default: return std::cos(x);
    }
}

std::vector<Word> model_answers(Unit unit, Words operands, unsigned shared_words) {
    switch (unit) {
        case Unit::fp32: return floats<float>(operands, FloatStep::fused, FloatStep::product_error);
        case Unit::fp64: return floats<double>(operands, FloatStep::fused, FloatStep::root);
        case Unit::div_sqrt: return floats<float>(operands, FloatStep::quotient, FloatStep::root);
        case Unit::fp16:  // Exact in double, so it is rounded once.
            return numbers(operands, Dtype::fp16,
                           [](unsigned, double a, double b, double c) { return (a * b) + c; });
        case Unit::approximate:
            return numbers(operands, Dtype::fp32, [&](unsigned i, double, double, double) {
                return approximated_at(operands, i);
            });
        case Unit::integer: return words(operands, integer_step);
        case Unit::shared_memory: return folded(operands, shared_words);
        case Unit::registers:
            return words(operands,
                         [key = plane_of(operands, 3).front()](unsigned, Word a, Word b, Word c) {
                             return (a ^ key) + (b ^ key) + (c ^ key);
                         });
        case Unit::shuffles:
            return words(operands,
                         [&](unsigned i, Word, Word, Word) { return shuffled(operands, i); });
        case Unit::atomics: return words(operands, atomic_step);
        case Unit::tensor_copy: return in_boxes(operands);
        case Unit::tensor_fp64: return products<double>(operands, tensors_of(unit).value());
        default: return products<float>(operands, tensors_of(unit).value());
    }
}

}  // namespace gpudiag::sm_sweep
