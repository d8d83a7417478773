#include "checks/burn/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "checks/burn/phase.hpp"
#include "kernels/burn/gemm_stress.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/memory_share.hpp"
#include "lib/verify/matmul/operands.hpp"

namespace gpudiag::burn {

namespace {

/// Each phase has new numbers, and a long run comes back to every type when the card is hot.
constexpr Seconds longest_phase{10};

/// The load that this device and its libraries can give.
struct Load {
    std::vector<Dtype> types;
    std::optional<Problem> lack;  ///< Why a GPU has no cuBLAS.
};

Load choose_load(Context& context) {
    Device& device = context.device();
    Load load{.types = {matmul::operand_types.begin(), matmul::operand_types.end()}};
    if (device.facts().is_gpu()) {
        load.lack = device.lack_of(Library::cublas);
    }
    if (load.lack) {
        load.types = {Dtype::fp32, Dtype::fp64};
    }
    if (const auto wanted = from_name<Dtype>(context.params().text("dtype"))) {
        if (load.lack && std::ranges::count(load.types, *wanted) == 0) {
            throw Error(*load.lack);
        }
        load.types = {*wanted};
    }
    return load;
}

class Run {
public:
    /// cuBLAS is loaded before the memory is shared out, since it takes some.
    explicit Run(Context& context)
        : context_(&context),
          load_(choose_load(context)),
          arena_(context.device(), memory_to_use(context, stress_bytes(context.device().facts()))),
          progress_(context, arena_) {}

    Result run() && {
        if (load_.lack) {
            progress_.add_note(
                fmt::format("gpudiag's own kernel made the load, which spares the tensor cores: {}",
                            load_.lack->summary));
        }
        const Seconds duration = context_->params().duration("duration");
        const double cycles =
            std::ceil(duration / (static_cast<double>(load_.types.size()) * longest_phase));
        const std::size_t phases =
            load_.types.size() * static_cast<std::size_t>(std::clamp(cycles, 1.0, 1e12));
        auto coming = prepare(0);
        for (std::size_t number = 0; number < phases && !progress_.must_stop(); ++number) {
            context_->stage("computing answers on the CPU");
            DtypePhase phase{.operand_pools = coming.get(),
                             .model = model_for(number),
                             .random = context_->random().stream(number)};
            if (number + 1 < phases) {
                coming = prepare(number + 1);
            }
            const Seconds now = progress_.elapsed();
            phase.end = now + ((duration - now) / static_cast<double>(phases - number));
            attempt(phase);
        }
        if (!missing_.empty()) {
            progress_.add_note(fmt::format("left out, since this card or its cuBLAS has none: {}",
                                           list_of(missing_)));
        }
        return progress_.result();
    }

private:
    [[nodiscard]] Dtype type_of(std::size_t phase) const {
        return load_.types[phase % load_.types.size()];
    }

    [[nodiscard]] matmul::DotModel model_for(std::size_t phase) const {
        return dot_model_for(context_->device().facts(), type_of(phase), matmul::Route::cublas);
    }

    /// The CPU works out the next phase's answers while the GPU is busy. A type has another kind
    /// of straining data in each of its phases, and for each seed.
    [[nodiscard]] std::future<OperandPools> prepare(std::size_t phase) const {
        const std::size_t types = load_.types.size();
        const PoolSpec spec{
            .size = size_for(type_of(phase), context_->device().facts(), arena_.bytes()),
            .model = model_for(phase),
            .straining = matmul::straining_data(context_->settings().seed - 1 + (phase / types) +
                                                (phase % types)),
            .seed = context_->random().bits(phase)};
        return std::async(std::launch::async, make_operand_pools, std::ref(context_->pool()), spec);
    }

    void attempt(const DtypePhase& phase) {
        const std::string type(name_of(phase.operand_pools.front().size.type));
        context_->stages().set_task(type);
        try {
            run_phase(*context_, arena_, progress_, phase);
        } catch (const Error& error) {
            if (error.problem().cause != Cause::unsupported || load_.types.size() == 1) {
                throw;
            }
            if (std::ranges::count(missing_, type) == 0) {
                missing_.push_back(type);
            }
        }
    }

    Context* context_;
    Load load_;
    Arena arena_;
    BurnProgress progress_;
    std::vector<std::string> missing_;
};

}  // namespace

Result run(Context& context) { return Run(context).run(); }

}  // namespace gpudiag::burn
