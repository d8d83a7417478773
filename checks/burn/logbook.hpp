#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checks/burn/timeline.hpp"
#include "checks/core/context.hpp"
#include "kernels/burn/arena.hpp"

namespace gpudiag::burn {

/// All that a burn has done so far, from which its result can be drawn at any moment.
class Logbook {
public:
    Logbook(Context& context, const Arena& arena) : context_(&context), arena_(&arena) {}

    [[nodiscard]] Seconds elapsed() const { return stopwatch_.elapsed(); }
    [[nodiscard]] bool has_failed() const { return failure_.has_value(); }
    [[nodiscard]] bool must_stop() const;

    void remark(std::string text) { remarks_.push_back(note(std::move(text))); }

    /// Products that have been compared, be they right or wrong.
    void count(const Size& size, const Tally& tally);

    /// Keeps the account of the first failure; later ones are only counted.
    void fail(Result failure);

    /// A stretch of steady load. Its end and its count of wrong products are filled in here.
    void enter_round(const Size& size, Moment round, Seconds device_time);

    [[nodiscard]] Result result() const;

private:
    struct Account {
        Size size;
        std::size_t products = 0;
        std::size_t wrong_products = 0;
        Moment load;
    };

    [[nodiscard]] std::size_t total(std::size_t Account::* field) const;
    [[nodiscard]] Detail table() const;
    void add_figures(Result& result) const;
    void publish(const std::string& rates);

    Context* context_;
    const Arena* arena_;
    Stopwatch stopwatch_;
    std::map<Dtype, Account> accounts_;
    std::size_t wrong_values_ = 0;
    Seconds device_time_{};
    Vitals peak_;
    Timeline timeline_;
    std::vector<Detail> remarks_;
    std::optional<Result> failure_;
};

}  // namespace gpudiag::burn
