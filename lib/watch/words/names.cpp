#include <cctype>

#include "lib/watch/words/operators.hpp"
#include "lib/watch/words/writer.hpp"

namespace gpudiag::watch {
namespace {

std::string place_text(const SourceLine& source) {
    if (source.line != 0) {
        return fmt::format(" at {}:{}", source.file, source.line);
    }
    return source.function.empty() ? "" : " in " + source.function;
}

std::string extents_text(const trace::Extents& extents) {
    const auto [x, y, z] = extents;
    if (z != 1) {
        return fmt::format("dim3({}, {}, {})", x, y, z);
    }
    return y != 1 ? fmt::format("dim3({}, {})", x, y) : std::to_string(x);
}

}  // namespace

std::string Writer::name(const trace::Call& call) const {
    const SourceLine& source = symbols_->caller(call.stack);
    if (source.line != 0 || call.place == 0) {
        return symbols_->text(call.name) + place_text(source);
    }
    const python::Place place = symbols_->place(call);
    if (!place.operator_name.empty()) {
        return place.operator_name + at(place);
    }
    return (call.kind == trace::CallKind::copy ? "a copy" : symbols_->text(call.name)) + at(place);
}

std::string Writer::kernel_name(const std::string& kernel, const trace::Call& call) const {
    const SourceLine& source = symbols_->caller(call.stack, kernel);
    std::string place = place_text(source);
    if (source.line == 0 && call.place != 0) {
        const python::Place in_python = symbols_->place(call);
        const std::string by = where_of(in_python).operator_name;
        place = (by.empty() ? "" : " by " + by) + at(in_python);
    }
    return (kernel.empty() ? "a kernel" : "the kernel " + kernel) +
           (place.empty() ? "" : " (launched" + place + ")");
}

std::string Writer::name(const LaunchPtr& launch) const {
    return launch ? kernel_name(launch->kernel->signature.name, launch->event.call) : "the kernel";
}

std::string Writer::name(const std::vector<LaunchPtr>& suspects) const {
    constexpr std::size_t max_named = 4;
    std::vector<std::string> names;
    for (const LaunchPtr& launch :
         std::span(suspects).first(std::min(suspects.size(), max_named))) {
        names.push_back(name(launch));
    }
    if (suspects.size() > max_named) {
        names.push_back("one of " + count_of(suspects.size() - max_named, "other"));
    }
    return list_of(names, "or");
}

std::string Writer::name(const BufferInfo& buffer) const {
    const std::string place = place_text(symbols_->caller(buffer.allocation.call.stack));
    return fmt::format("buffer {} ({}{}{})", buffer.id(), count_of(buffer.bytes(), "byte"),
                       buffer.allocation.kind == trace::MemoryKind::pinned ? " on the host" : "",
                       place.empty() ? "" : ", allocated" + place);
}

std::string Writer::status_of(const trace::Failed& failure) const {
    const std::string text = symbols_->text(failure.status_text);
    return fmt::format("error {}{}", failure.status, text.empty() ? "" : " (" + text + ")");
}

Where Writer::where(const trace::Call& call, trace::BufferId buffer,
                    const std::string& kernel) const {
    const SourceLine& source = symbols_->caller(call.stack, kernel);
    Where place = where_of(symbols_->place(call));
    if (source.line != 0 || place.line == 0) {
        std::tie(place.file, place.line, place.function) =
            std::tie(source.file, source.line, source.function);
    }
    place.kernel = kernel;
    place.buffer = buffer;
    return place;
}

Where Writer::where(const LaunchPtr& launch, trace::BufferId buffer) const {
    if (!launch) {
        return {.buffer = buffer};
    }
    Where place = where(launch->event.call, buffer, launch->kernel->signature.name);
    place.launch = launch->number;
    return place;
}

std::string capitalised(std::string text) {
    // CUDA's functions keep their spelling, and so do operators such as aten.mm.
    const bool is_operator = text.find('.') < text.find(' ');
    if (!text.empty() && !text.starts_with("cu") && !is_operator) {
        text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    }
    return text;
}

std::string configuration_text(const trace::Extents& grid, const trace::Extents& block) {
    return fmt::format("<<<{}, {}>>>", extents_text(grid), extents_text(block));
}

}  // namespace gpudiag::watch
