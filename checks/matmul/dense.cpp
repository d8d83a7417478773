#include "checks/matmul/dense.hpp"

#include "lib/verify/matmul/checksums.hpp"

namespace gpudiag::matmul {
namespace {

template <class Out>
class DenseTest {
    using V = ValueFor<Out>;

public:
    DenseTest(ThreadPool& pool, Product<Out>& product, DenseCase<Out>& dense,
              const DenseOptions& options, RepeatedRun<Out>& repeated)
        : pool_(&pool),
          product_(&product),
          dense_(&dense),
          options_(options),
          repeated_(&repeated),
          bound_(rounding_bound(dense.spec.type, shape().k)),
          outcome_{.is_modelled = dense.reference.parts().replay} {}

    DenseOutcome run() && {
        product_->load(dense_->operands);
        if (!outcome_.is_modelled) {
            run_against(
                [&](const auto& seen) { return dense_->reference.against_bound(seen, bound_); });
        } else if (options_.knows_order && options_.trusts_model) {
            run_against([&](const auto& seen) { return dense_->reference.against_replay(seen); });
        } else {
            TileDifferences off_model(shape());
            run_against([&](const auto& seen) { return against_model_or_bound(seen, off_model); });
            outcome_.off_model = off_model.total();
            if (repeated_->rerun != Rerun::differs) {
                weigh(off_model);
            }
        }
        if (repeated_->passed() && (options_.sampled || outcome_.off_model > 0)) {
            compare_with_other_sms();
        }
        return std::move(outcome_);
    }

private:
    [[nodiscard]] const Shape& shape() const { return dense_->spec.shape; }

    void run_against(const RepeatedRun<Out>::Verify& verify) {
        repeated_->run(
            *pool_, options_.runs, [&](Observation<Out>& into) { product_->run(into); }, verify);
        outcome_.against_cpu = repeated_->evidence;
    }

    /// The bound takes several times the model's work, and adds nothing where that matches.
    Evidence against_model_or_bound(const Observation<Out>& seen, TileDifferences& off_model) {
        Reference<Out>& model = dense_->reference;
        Evidence counted = model.count_off_replay(seen, off_model);
        if (off_model.total() == 0) {
            return counted;
        }
        return Reference<Out>(*pool_, dense_->operands, model.panels(),
                              {.magnitudes = true, .tensor_cores = model.parts().tensor_cores})
            .against_bound(seen, bound_);
    }

    void take_evidence(Evidence evidence) {
        evidence.compared = repeated_->evidence.compared;
        repeated_->evidence = std::move(evidence);
    }

    /// Decides what the differences from the model mean.
    void weigh(const TileDifferences& off_model) {
        if (options_.knows_order) {
            outcome_.doubts_model = outcome_.off_model > 0;
            return;
        }
        const std::vector<Panel> tiles = tiles_in_model_order(off_model.tiles_with_few());
        if (tiles.empty()) {
            return;
        }
        if (!options_.trusts_model && repeated_->passed()) {
            outcome_.doubts_model = true;
            return;
        }
        // Against an exact answer a cause is easier to name, unless the bound has caught more.
        Evidence exact = reference_for(dense_->operands, tiles).against_replay(repeated_->observed);
        if (exact.mismatches >= repeated_->evidence.mismatches) {
            take_evidence(std::move(exact));
        }
    }

    [[nodiscard]] Reference<Out> reference_for(const Operands<V>& operands,
                                               const std::vector<Panel>& tiles) const {
        return {*pool_, operands, tiles, dense_->reference.parts()};
    }

    /// Those of the tiles in which the run nearly matches the model.
    [[nodiscard]] std::vector<Panel> matching_model(const Operands<V>& operands,
                                                    const Observation<Out>& run,
                                                    const std::vector<Panel>& tiles) const {
        TileDifferences off_model(shape());
        reference_for(operands, tiles).count_off_replay(run, off_model);
        return off_model.matching(tiles);
    }

    /// On data that is seldom rounded, another order changes only a few values too. But a library
    /// chooses its order by the shape, so other data can show what that is.
    std::vector<Panel> tiles_in_model_order(std::vector<Panel> tiles) {
        if (options_.sampled) {
            tiles = matching_model(dense_->operands, repeated_->observed, tiles);
        }
        if (tiles.empty()) {
            return {};
        }
        const Operands<V> probe = make_order_probe<V>(*pool_, dense_->spec);
        product_->load(probe);
        product_->run(repeated_->other);
        product_->load(dense_->operands);
        return matching_model(probe, repeated_->other, tiles);
    }

    [[nodiscard]] TileDifferences between(const Observation<Out>& one,
                                          const Observation<Out>& other) const {
        TileDifferences differences(shape());
        differences.add(*pool_, one.values.view(), other.values.view());
        return differences;
    }

    /// Likewise, whether a library takes the same order in these tiles however its work is cut.
    bool has_one_order(const std::vector<Panel>& tiles) {
        if (tiles.empty()) {
            return false;
        }
        std::array<Observation<Out>, 2> runs;
        product_->load(make_order_probe<V>(*pool_, dense_->spec));
        product_->run(runs[0]);
        product_->run_shifted(runs[1]);
        return !between(runs[0], runs[1]).matching(tiles).empty();
    }

    void compare_with_other_sms() {
        Observation<Out>& first = repeated_->observed;
        Observation<Out>& moved = repeated_->other;
        product_->run_shifted(moved);
        ++repeated_->runs;
        first.violations = moved.violations;
        outcome_.agreement = Agreement::bits;
        repeated_->evidence.compared = shape().outputs();
        const TileDifferences differences = between(first, moved);
        if (differences.total() == 0) {
            return;
        }
        repeated_->rerun = Rerun::not_tried;
        if (options_.knows_order || std::is_integral_v<Out> ||
            has_one_order(differences.tiles_with_few())) {
            take_evidence(compare_bits<Out>(
                *pool_, {.values = first.values.view(), .sms = &first.sms}, moved.values.view()));
        } else {
            outcome_.agreement = Agreement::bound;
            take_evidence(against_other_run(*pool_, dense_->operands, first, moved, bound_));
        }
    }

    ThreadPool* pool_;
    Product<Out>* product_;
    DenseCase<Out>* dense_;
    DenseOptions options_;
    RepeatedRun<Out>* repeated_;
    Bound bound_;
    DenseOutcome outcome_;
};

}  // namespace

template <class Out>
DenseOutcome test_dense(ThreadPool& pool, Product<Out>& product, DenseCase<Out>& dense,
                        const DenseOptions& options, RepeatedRun<Out>& repeated) {
    return DenseTest<Out>(pool, product, dense, options, repeated).run();
}

template DenseOutcome test_dense(ThreadPool&, Product<float>&, DenseCase<float>&,
                                 const DenseOptions&, RepeatedRun<float>&);
template DenseOutcome test_dense(ThreadPool&, Product<double>&, DenseCase<double>&,
                                 const DenseOptions&, RepeatedRun<double>&);
template DenseOutcome test_dense(ThreadPool&, Product<std::int32_t>&, DenseCase<std::int32_t>&,
                                 const DenseOptions&, RepeatedRun<std::int32_t>&);

}  // namespace gpudiag::matmul
