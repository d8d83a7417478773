#include "checks/burn/examination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "checks/burn/turn.hpp"
#include "checks/core/memory_share.hpp"
#include "checks/matmul/inputs.hpp"
#include "kernels/base/text.hpp"
#include "kernels/burn/furnace.hpp"

namespace gpudiag::burn {

namespace {

/// Each turn has new numbers, and a long run comes back to every type when the card is hot.
constexpr Seconds longest_turn{10};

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

class Examination {
public:
    /// cuBLAS is loaded before the memory is shared out, since it takes some.
    explicit Examination(Context& context)
        : context_(&context),
          load_(choose_load(context)),
          arena_(context.device(), memory_to_use(context, furnace_bytes(context.device().facts()))),
          logbook_(context, arena_) {}

    Result run() && {
        if (load_.lack) {
            logbook_.remark(
                fmt::format("gpudiag's own kernel made the load, which spares the tensor cores: {}",
                            load_.lack->summary));
        }
        const Seconds duration = context_->params().duration("duration");
        const double cycles =
            std::ceil(duration / (static_cast<double>(load_.types.size()) * longest_turn));
        const std::size_t turns =
            load_.types.size() * static_cast<std::size_t>(std::clamp(cycles, 1.0, 1e12));
        auto coming = prepare(0);
        for (std::size_t number = 0; number < turns && !logbook_.must_stop(); ++number) {
            context_->stage("computing answers on the CPU");
            Turn turn{.stocks = coming.get(), .random = context_->random().stream(number)};
            if (number + 1 < turns) {
                coming = prepare(number + 1);
            }
            const Seconds now = logbook_.elapsed();
            turn.end = now + ((duration - now) / static_cast<double>(turns - number));
            attempt(turn);
        }
        if (!missing_.empty()) {
            logbook_.remark(fmt::format("left out, since this card or its cuBLAS has none: {}",
                                        list_of(missing_)));
        }
        return logbook_.result();
    }

private:
    /// The CPU works out the next turn's answers while the GPU is busy.
    [[nodiscard]] std::future<Stocks> prepare(std::size_t number) const {
        const Size size = size_for(load_.types[number % load_.types.size()],
                                   context_->device().facts(), arena_.bytes());
        return std::async(std::launch::async, make_stocks, std::ref(context_->pool()), size,
                          context_->random().bits(number));
    }

    void attempt(const Turn& turn) {
        const std::string type(name_of(turn.stocks.front().size.type));
        context_->tracker().set_task(type);
        try {
            take_turn(*context_, arena_, logbook_, turn);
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
    Logbook logbook_;
    std::vector<std::string> missing_;
};

}  // namespace

Result examine(Context& context) { return Examination(context).run(); }

}  // namespace gpudiag::burn
