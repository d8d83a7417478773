#include "checks/knn/user_files.hpp"

#include <fmt/format.h>

#include "checks/knn/user_neighbours.hpp"
#include "checks/knn/verify.hpp"
#include "lib/base/text.hpp"
#include "lib/harness/user_files.hpp"
#include "lib/verify/diagnosis.hpp"
#include "lib/verify/signatures.hpp"
#include "lib/verify/user_result.hpp"

namespace gpudiag::knn {
namespace {

/// How far a point may lie from the one that the user's program had.
double uncertainty_of(const Array& file, Dtype type) {
    double largest = 0;
    for (std::size_t i = 0; i < file.values(); ++i) {
        const double value = file.at(i);
        largest =
            std::max(largest, file.input_error(value) + std::fabs(round_to(type, value) - value));
    }
    return largest * std::sqrt(static_cast<double>(file.shape.back()));
}

/// Whether the distances are squared or not, by which of the two most of them are nearer to.
bool are_squared(const Points& points, const UserNeighbours& user) {
    std::ptrdiff_t votes = 0;
    for (const std::size_t place : signature::probes_in({0, user.indexes.size()}, 256)) {
        const double squared = squared_distance(
            points, place / user.k, static_cast<std::uint32_t>(user.indexes[place]) % points.count);
        const double as_squared = std::fabs(user.distance_at(place) - squared);
        const double as_root = std::fabs(user.distance_at(place) - std::sqrt(squared));
        votes += (as_squared < as_root ? 1 : 0) - (as_root < as_squared ? 1 : 0);
    }
    return votes > 0;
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
    const UserNeighbours user = read_rows(context, file.shape.front());
    const std::size_t others = user.includes_self ? user.k - 1 : user.k;
    context.adopt(with_size(sized_by(context.params(), file, others + 1).without("k"), "k",
                            std::max<std::size_t>(others, 1), user.file));

    // GPUs search in fp32, whatever the points were saved in, unless the user says otherwise.
    const auto type = context.params().choice<Dtype>("dtype");
    context.stage("finding the neighbours on the CPU");
    const Points points = points_in(file, Dtype::fp64);
    const Reference reference(points, user.k, user.includes_self);
    const TieBound bound(type, points.dim, uncertainty_of(file, type));
    const bool squared = user.has_distances() && are_squared(points, user);
    const auto verify_distance = [&](std::size_t place, std::size_t point, std::size_t other,
                                     Evidence& evidence) {
        const double exact = squared_distance(points, point, other);
        const double value = user.distance_at(place);
        const double expected = squared ? exact : std::sqrt(exact);
        const double allowed =
            (squared ? bound.at(exact) : std::sqrt(exact + bound.at(exact)) - expected) +
            user.file.print_error(value) + format_of(user.file.type).spacing_at(expected);
        if (!(std::fabs(value - expected) <= allowed)) {
            evidence.add({.index = place,
                          .expected = {expected, allowed},
                          .actual_bits = user.file.bits_at(user.distance_index(place))});
        }
        return true;
    };
    Rows rows{.indexes = user.indexes.view(), .distance_type = user.file.type};
    if (user.has_distances()) {
        rows.verify_distance = verify_distance;
    }
    const Evidence evidence = verify(context.pool(), reference, rows, bound);

    Result result{.verdict = Verdict::pass,
                  .summary = fmt::format("{} right{}", count_of(evidence.compared, "neighbour"),
                                         user.has_distances() ? ", with their distances" : ""),
                  .compared = evidence.compared};
    if (evidence.mismatches > 0) {
        const bool of_index = evidence.output == of_indexes;
        DiagnosisInput observed{
            .evidence = &evidence, .shape = {points.count, user.k}, .from_file = true};
        observed.actual_bits_at = [&](std::size_t i) {
            return of_index ? bits_of(user.indexes[i]) : user.file.bits_at(user.distance_index(i));
        };
        observed.element_bytes = element_bytes(user.file);
        if (user.has_distances() && !user.file.is_text) {
            observed.element_bytes.front() *= 2;
        }
        observed.alternatives.push_back(expanded_formula(reference, rows, evidence, type));
        report_failure(result, observed, of_index ? "indexes" : "distances");
    } else if (evidence.max_error > 0) {
        result.findings.push_back(
            {.cause = Cause::rounding,
             .evidence = "Some neighbours are in another order than exact arithmetic gives, but "
                         "their distances differ only by rounding.",
             .advice = "compare distances, not indexes: near ties may go either way"});
    }
    return result;
}

}  // namespace gpudiag::knn
