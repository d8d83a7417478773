#include "lib/verify/matmul/reference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/verify/comparison.hpp"
#include "lib/verify/matmul/scalar.hpp"

namespace gpudiag::matmul {
namespace {

/// Old builds of OpenBLAS are wrong on some CPUs, and a CPU can be faulty too. So a scalar loop
/// goes over the disputed values, and the device is blamed only if it agrees that they are wrong.
template <class V, class IsRight>
void confirm(const Operands<V>& operands, const ReferenceParts& parts, const Evidence& evidence,
             IsRight is_right) {
    for (const Mismatch& wrong : evidence.first) {
        const ScalarAnswer<V> answer = scalar_answer(operands, wrong.index, parts.tensor_cores);
        if (is_right(answer, wrong.actual_bits)) {
            throw Error(
                {.summary = "the CPU's own reference is wrong, so nothing can be judged",
                 .evidence = fmt::format("At index {} it has {}, while a plain loop gets {} "
                                         "and agrees with the device.",
                                         wrong.index, wrong.expected.value, answer.exact),
                 .advice = "update OpenBLAS, or run with OPENBLAS_CORETYPE=Haswell"});
        }
    }
}

}  // namespace

template <class Out>
Reference<Out>::Reference(ThreadPool& pool, const Operands<V>& operands, std::vector<Panel> panels,
                          ReferenceParts wanted)
    : pool_(&pool), operands_(&operands), panels_(std::move(panels)), wanted_(wanted) {}

template <class Out>
auto Reference<Out>::references(std::size_t first) -> const std::vector<PanelReference<V>>& {
    if (held_from_ != first) {
        std::size_t count = 1;
        for (std::size_t values = panels_[first].size(); first + count < panels_.size(); ++count) {
            values += panels_[first + count].size();
            if (values > (wanted_.exact ? panel_values : replay_values)) {
                break;
            }
        }
        held_from_.reset();
        held_ = std::vector<PanelReference<V>>(count);
        pool_->for_each(count, [&](std::size_t i) {
            held_[i] = make_panel_reference(*pool_, *operands_, panels_[first + i], wanted_);
        });
        held_from_ = first;
    }
    return held_;
}

/// `compare_row(actual, answers, offset, evidence)` gets part of a row, and where in the
/// reference's arrays that starts.
template <class Out>
template <class CompareRow>
Evidence Reference<Out>::compare(const Observation<Out>& observed, CompareRow compare_row) {
    Evidence whole{.type = dtype_of<Out>()};
    for (std::size_t next = 0; next < panels_.size(); next += held_.size()) {
        for (const PanelReference<V>& answers : references(next)) {
            const Panel& panel = answers.panel;
            const std::size_t width = panel.cols.size();
            const auto compare_rows = [&](Range rows, Evidence& evidence) {
                for (std::size_t i = rows.begin; i < rows.end; ++i) {
                    const std::size_t index =
                        (panel.row(i) * operands_->shape.n) + panel.cols.begin;
                    const Actual<Out> row{observed.values.view().subspan(index, width), index,
                                          &observed.sms};
                    compare_row(row, answers, i * width, evidence);
                }
            };
            whole.merge(gather(*pool_, whole.type, panel.height(), ceil_div(light_work_step, width),
                               compare_rows));
            plain_loop_error_ = std::max(plain_loop_error_, answers.plain_loop_error);
        }
    }
    return whole;
}

template <class Out>
Evidence Reference<Out>::against_replay(const Observation<Out>& observed) {
    if constexpr (std::is_same_v<Out, V>) {
        Evidence evidence =
            compare(observed, [](const Actual<Out>& row, const PanelReference<V>& answers,
                                 std::size_t offset, Evidence& found) {
                add_exact_comparison<Out>(
                    row, answers.replayed.view().subspan(offset, row.values.size()), {}, found);
            });
        confirm(*operands_, wanted_, evidence,
                [](const ScalarAnswer<V>& answer, std::uint64_t bits) {
                    return bits == bits_of(answer.replayed);
                });
        return evidence;
    } else {
        throw std::logic_error("only a floating-point product is replayed");
    }
}

template <class Out>
Evidence Reference<Out>::against_bound(const Observation<Out>& observed, Bound bound) {
    Evidence evidence =
        compare(observed, [bound](const Actual<Out>& row, const PanelReference<V>& answers,
                                  std::size_t offset, Evidence& found) {
            const auto expect = [&](std::size_t i) {
                return Expectation{
                    .value = answers.exact[offset + i],
                    .allowed = bound.relative > 0 ? bound.at(answers.magnitude[offset + i]) : 0};
            };
            add_bounded_comparison(row, {0, row.values.size()}, expect, found);
        });
    confirm(*operands_, wanted_, evidence,
            [bound](const ScalarAnswer<V>& answer, std::uint64_t bits) {
                // Half the bound, since for fp64 the other half is the reference's own rounding.
                return std::fabs(decode(dtype_of<Out>(), bits) - answer.exact) <=
                       bound.at(answer.magnitude) / 2;
            });
    return evidence;
}

template <class Out>
Evidence Reference<Out>::count_off_replay(const Observation<Out>& observed,
                                          TileDifferences& off_replay) {
    return compare(observed, [&](const Actual<Out>& row, const PanelReference<V>& answers,
                                 std::size_t offset, Evidence& found) {
        if constexpr (std::is_same_v<Out, V>) {
            found.compared += row.values.size();
            off_replay.add(row.offset, row.values,
                           answers.replayed.view().subspan(offset, row.values.size()));
        }
    });
}

template <class Out>
double Reference<Out>::expected_at(std::size_t index, bool replayed) {
    const std::size_t row = index / operands_->shape.n;
    const std::size_t col = index % operands_->shape.n;
    const auto holder = std::ranges::partition_point(panels_, [&](const Panel& panel) {
        return panel.rows.end <= row || (panel.rows.begin <= row && panel.cols.end <= col);
    });
    const PanelReference<V>& answers = references(holder - panels_.begin()).front();
    const std::size_t offset =
        ((row - holder->rows.begin) * holder->cols.size()) + col - holder->cols.begin;
    return replayed ? answers.replayed[offset] : answers.exact[offset];
}

template class Reference<float>;
template class Reference<double>;
template class Reference<std::int32_t>;

}  // namespace gpudiag::matmul
