#include "checks/knn/user_files.hpp"

#include <fmt/format.h>

#include "checks/knn/user_search.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"

namespace gpudiag::knn {
namespace {

double share_wrong(const Result& result) {
    return static_cast<double>(result.mismatches) / static_cast<double>(result.compared);
}

}  // namespace

Array read_points(Context& context) {
    const Params& params = context.params();
    Array file = read_parameter(
        context, "points",
        with_given_type(params, {.shape = {given_size(params, "n"), params.count("dim")},
                                 .columns = given_size(params, "dim")}));
    require_real(file);
    require_matrix(file);
    require_finite(file);
    return file;
}

Params sized_by(const Params& params, const Array& points, std::size_t fewest) {
    if (points.shape.front() < fewest) {
        refuse_file(points.name,
                    fmt::format("it has {}, and so many neighbours need {}",
                                count_of(points.shape.front(), "point"), with_commas(fewest)),
                    "lower --k, and give a row to each point");
    }
    return with_size(with_size(params, "n", points.shape.front(), points), "dim",
                     points.shape.back(), points);
}

Points points_in(const Array& file, Dtype type) {
    Points points{.count = file.shape.front(),
                  .dim = file.shape.back(),
                  .coordinates = HostArray<double>(file.size())};
    const double largest = std::sqrt(format_of(type).largest / static_cast<double>(8 * points.dim));
    for (std::size_t i = 0; i < file.size(); ++i) {
        if (std::fabs(file.at(i)) > largest) {
            refuse_file(file.name,
                        fmt::format("it holds {}, so that squared distances may overflow in {}",
                                    brief(file.at(i)), name_of(type)),
                        "scale the points down");
        }
        points.coordinates[i] = round_to(type, file.at(i));
    }
    return points;
}

Result verify_user_result(Context& context) {
    const Array file = read_points(context);
    const std::vector<Layout> layouts = read_layouts(context, file.shape.front());
    const auto sized_for = [&](const Layout& layout) {
        const std::size_t others = layout.includes_self ? layout.k - 1 : layout.k;
        return with_size(sized_by(context.params(), file, others + 1).without("k"), "k",
                         std::max<std::size_t>(others, 1), *layout.file);
    };
    Params sized = sized_for(layouts.front());

    // GPUs search in fp32, whatever the points were saved in, unless the user says otherwise.
    const auto type = context.params().choice<Dtype>("dtype");
    context.stage("finding the neighbours on the CPU");
    const UserPoints points = with_uncertainty(points_in(file, Dtype::fp64), file, type);
    const Layout* chosen = &layouts.front();
    Result result = judge_search(context.pool(), points, UserNeighbours(*chosen));
    // A less likely layout must fit far better: a wrong file fits each of them a little.
    for (const Layout& layout : std::span(layouts).subspan(1)) {
        if (result.verdict != Verdict::fail) {
            break;
        }
        Result other = judge_search(context.pool(), points, UserNeighbours(layout));
        if (2 * share_wrong(other) < share_wrong(result)) {
            result = std::move(other);
            chosen = &layout;
            sized = sized_for(layout);
        }
    }
    context.adopt(sized);
    context.file_notes()["result"] = chosen->notes();
    return result;
}

}  // namespace gpudiag::knn
