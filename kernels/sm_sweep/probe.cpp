#include "kernels/sm_sweep/probe.hpp"

#include <algorithm>

#include "kernels/sm_sweep/kernels.hpp"
#include "kernels/sm_sweep/model.hpp"

namespace gpudiag::sm_sweep {

SmProbe::SmProbe(Device& device)
    : device_(&device),
      operands_(device.allocate<Word>("the operands", operand_words)),
      sms_(device.allocate<SmId>("the map of SMs", blocks_for(device.facts().sms))),
      answers_(device.allocate<std::int32_t>("the answers", blocks() * plane_words)) {}

std::size_t SmProbe::blocks_for(std::size_t sms) {
    return round_up(std::max<std::size_t>(2 * sms, 48), sms);
}

unsigned SmProbe::shared_words() const {
    return static_cast<unsigned>(
        std::min<std::size_t>(device_->facts().shared_bytes / sizeof(Word), operand_words));
}

bool SmProbe::supports([[maybe_unused]] Unit unit) {
    bool has_code = true;
    if constexpr (built_with_cuda) {
        if (device_->facts().is_gpu()) {
            device_->stages().in_driver("loading a kernel", [&] {
                has_code = has_code_for(unit, device_->facts().compute_capability);
            });
        }
    }
    return has_code;
}

void SmProbe::describe_operands() {
    if constexpr (built_with_cuda) {
        std::vector<std::byte> map;
        device_->stages().in_driver("describing a tensor",
                                    [&] { map = tensor_map_of(operands_.data()); });
        tensor_map_ = device_->allocate<std::byte>("the tensor map", map.size());
        device_->upload(tensor_map_, std::span<const std::byte>(map));
    }
}

void SmProbe::run(Unit unit, std::span<const Word> operands, Observation<std::int32_t>& into) {
    if (unit == Unit::tensor_copy && device_->facts().is_gpu() && !tensor_map_) {
        describe_operands();
    }
    device_->upload(operands_, operands);
    device_->poison(answers_);
    device_->poison(sms_);
    const UnitTest test{.operands = operands_.data(),
                        .answers = reinterpret_cast<Word*>(answers_.data()),
                        .shared_words = shared_words(),
                        .tensor_map = tensor_map_ ? tensor_map_.data() : nullptr};
    const auto on_cpu = [&](Range range) {
        const std::vector<Word> answers =
            model_answers(unit, {test.operands, operand_words}, test.shared_words);
        for (std::size_t block = range.begin; block < range.end; ++block) {
            std::ranges::copy(answers, test.answers + (block * plane_words));
            sms_.data()[block] = cpu_backend_sm_of(block);
        }
    };
    LaunchPlan plan;
    into.kernel_time = device_->run(
        {.name = "the test of " + std::string(name_of(unit)),
         .units = blocks(),
         .nominal_time = Seconds(0.005)},
        plan,
        [&](Range range, auto stream) { launch_unit_test(stream, unit, test, sms_.data(), range); },
        on_cpu);

    into.sms = device_->collect_sms(
        sms_, {.rows = blocks(), .cols = plane_words, .tile_cols = plane_words});
    into.values.resize_for_overwrite(answers_.size());
    device_->collect(into.values.span(), answers_, {.sms = &into.sms, .unit = name_of(unit)});
    into.violations = device_->inspect_guards();
}

}  // namespace gpudiag::sm_sweep
