#include "lib/verify/noise/lines.hpp"

#include <map>

namespace gpudiag::noise {
namespace {

/// Of error / noise.
struct Sums {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(const Residual& residual) {
        ++count;
        sum += residual.error / residual.noise;
        squares += residual.size() * residual.size();
    }

    /// The sum of the squares about the mean.
    [[nodiscard]] double scatter() const { return squares - (sum * sum / count); }
};

std::map<std::size_t, Sums> sums_by_line(std::span<const Residual> residuals, std::size_t width,
                                         bool by_row) {
    std::map<std::size_t, Sums> lines;
    for (const Residual& residual : residuals) {
        lines[by_row ? residual.index / width : residual.index % width].add(residual);
    }
    return lines;
}

std::optional<Line> worst_along(std::span<const Residual> residuals, std::size_t width,
                                bool is_row) {
    constexpr double shortest_line = 16;
    Line worst{.is_row = is_row};
    std::vector<double> levels;
    for (const auto& [number, line] : sums_by_line(residuals, width, is_row)) {
        if (line.count >= shortest_line) {
            levels.push_back(std::sqrt(line.squares / line.count));
            // The level of n normal errors scatters by 1 / √(2n) of itself.
            const double at_least = levels.back() / (1 + (4 / std::sqrt(2 * line.count)));
            if (at_least > worst.level) {
                worst.level = at_least;
                worst.number = number;
            }
        }
    }
    worst.usual_level = quantile(levels, 0.5);
    return levels.size() >= 3 ? std::optional(worst) : std::nullopt;
}

/// The share of the variance that the lines' means explain, beyond what they do by chance.
double share_of_lines(std::span<const Residual> residuals, std::size_t width, bool by_row) {
    Sums all;
    for (const Residual& residual : residuals) {
        all.add(residual);
    }
    double within = 0;
    double freedom = 0;
    for (const auto& [number, line] : sums_by_line(residuals, width, by_row)) {
        within += line.scatter();
        freedom += line.count - 1;
    }
    return 1 - ((within / freedom) / (all.scatter() / (all.count - 1)));
}

}  // namespace

std::optional<Line> worst_line(std::span<const Residual> residuals, std::size_t width) {
    if (residuals.empty() || residuals.back().index < width) {
        return std::nullopt;
    }
    const auto row = worst_along(residuals, width, true);
    const auto column = worst_along(residuals, width, false);
    return !column || (row && row->level >= column->level) ? row : column;
}

bool are_sums_of_line_errors(std::span<const Residual> residuals, std::size_t width) {
    constexpr std::size_t fewest_values = 64;
    if (residuals.size() < fewest_values || residuals.back().index < width) {
        return false;
    }
    const double rows = share_of_lines(residuals, width, true);
    const double columns = share_of_lines(residuals, width, false);
    return rows > 0.1 && columns > 0.1 && rows + columns > 0.5;
}

}  // namespace gpudiag::noise
