#include "apps/gpudiag/render/formats.hpp"

#include "lib/record/serialise.hpp"

namespace gpudiag {

std::string render(const Record& record, Format format, TextStyle style) {
    switch (format) {
        case Format::json: return json_line(record) + "\n";
        case Format::markdown: return render_markdown(record, style.view);
        case Format::junit: return render_junit(record);
        case Format::csv: return render_csv(record);
        default: return render_text(record, style);
    }
}

}  // namespace gpudiag
