#include "lib/watch/ranking.hpp"

#include "lib/watch/policy.hpp"
#include "lib/watch/statuses.hpp"

namespace gpudiag::watch {
namespace {

/// What the runs show together comes after what each shows, and how the program ended comes last.
std::pair<int, std::int64_t> place_in_time(const Issue& issue) {
    if (std::holds_alternative<facts::ProgramFailed>(issue.facts)) {
        return {3, 0};
    }
    if (std::holds_alternative<facts::RunsDiffer>(issue.facts)) {
        return {2, 0};
    }
    // What can only be a cause comes before what may be a consequence.
    return {assess(issue).may_be_consequence ? 1 : 0, issue.time_ns};
}

template <class Facts, class Test>
bool has(const std::vector<Issue>& issues, Test test) {
    return std::ranges::any_of(issues, [&](const Issue& issue) {
        const auto* const facts = std::get_if<Facts>(&issue.facts);
        return facts != nullptr && test(*facts);
    });
}

template <class Facts>
bool has(const std::vector<Issue>& issues) {
    return has<Facts>(issues, [](const Facts& /*any*/) { return true; });
}

/// What a scan or an error showed from outside is needless where a replay has its line. And a NaN
/// inside a kernel matters only if one came back.
bool is_redundant(const Issue& issue, const std::vector<Issue>& all) {
    const auto has_overrun = [&](auto is_same) {
        return has<facts::Replayed>(all, [&](const facts::Replayed& kernel) {
            const auto* const access = kernel.as<replay::OutOfBounds>();
            return access != nullptr && is_same(kernel.launch, *access);
        });
    };
    if (const auto* const guard = std::get_if<facts::GuardWritten>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& access) {
            return launch == guard->launch ||
                   access.element.region->allocation.buffer == guard->buffer.id();
        });
    }
    if (const auto* const overrun = std::get_if<facts::TensorOverrun>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& /*any*/) {
            return launch->kernel == overrun->launch->kernel;
        });
    }
    if (const auto* const error = std::get_if<facts::KernelError>(&issue.facts)) {
        return has_overrun([&](const LaunchPtr& launch, const replay::OutOfBounds& /*any*/) {
            return std::ranges::count(error->suspects, launch) > 0 &&
                   error->failure.status == status::illegal_address;
        });
    }
    if (const auto* const origin = std::get_if<python::NonFiniteOrigin>(&issue.facts)) {
        return origin->reason == python::NonFiniteOrigin::Reason::given &&
               origin->outcome != python::NonFiniteOrigin::Outcome::exception &&
               has<facts::Replayed>(all, [](const facts::Replayed& kernel) {
                   return kernel.as<replay::NonFinite>() != nullptr;
               });
    }
    const auto* const kernel = std::get_if<facts::Replayed>(&issue.facts);
    return kernel != nullptr && kernel->as<replay::NonFinite>() != nullptr &&
           !has<facts::NonFinite>(all) && !has<python::NonFiniteOrigin>(all);
}

const Kernel* kernel_beside_operator(const Issue& issue) {
    const auto* const pair = std::get_if<facts::Unordered>(&issue.facts);
    const Launch* const launch = pair != nullptr ? pair->launch_beside_operator() : nullptr;
    return launch != nullptr ? launch->kernel : nullptr;
}

/// What was seen of PyTorch's buffers is needless where its operators tell the same of a tensor.
bool is_reported_by_operators(const Issue& issue, const std::vector<Issue>& all) {
    if (std::holds_alternative<facts::Unwritten>(issue.facts) ||
        std::holds_alternative<facts::UnsetRead>(issue.facts)) {
        return has<python::NonFiniteOrigin>(all, [](const python::NonFiniteOrigin& origin) {
            return origin.reason == python::NonFiniteOrigin::Reason::unset;
        });
    }
    if (std::holds_alternative<facts::NonFinite>(issue.facts)) {
        return has<python::NonFiniteOrigin>(all) || has<python::WrongOperator>(all);
    }
    const auto* const pair = std::get_if<facts::Unordered>(&issue.facts);
    return pair != nullptr && pair->launch_beside_operator() == nullptr &&
           std::ranges::any_of(all, [&](const Issue& other) {
               return (std::holds_alternative<facts::UnorderedOperators>(other.facts) ||
                       kernel_beside_operator(other) != nullptr) &&
                      assess(other).verdict >= std::max(assess(issue).verdict, Verdict::warn);
           });
}

/// A kernel in the wrong stream meets an operator at each of its tensors. One of those will do.
bool repeats_a_surer_pair(const Issue& issue, const std::vector<Issue>& all) {
    const auto rank = [](const Issue& pair) {
        return std::tuple(assess(pair).verdict, -pair.time_ns, pair.subject);
    };
    const Kernel* const kernel = kernel_beside_operator(issue);
    return kernel != nullptr && std::ranges::any_of(all, [&](const Issue& other) {
               return kernel_beside_operator(other) == kernel && rank(other) > rank(issue);
           });
}

/// A program that fetches a varying sum twice, and then gives up, has most likely compared the two.
void blame_varying_sum(std::vector<Issue>& issues) {
    facts::VaryingSum* first = nullptr;
    std::string exit;
    for (Issue& issue : issues) {
        first = first != nullptr ? first : std::get_if<facts::VaryingSum>(&issue.facts);
        const auto* const program = std::get_if<facts::ProgramFailed>(&issue.facts);
        if (program != nullptr && !program->has_crashed) {
            exit = program->exit;
        }
    }
    if (first != nullptr && std::ranges::none_of(issues, names_a_failure)) {
        first->exit = exit;
    }
}

/// The worst come first. But where a program gives up by itself, a mistake with its kernels is the
/// likelier cause, though that alone would only be a warning.
std::pair<int, int> rank_of(const Issue& issue) {
    const Assessment assessment = assess(issue);
    const auto* const program = std::get_if<facts::ProgramFailed>(&issue.facts);
    const bool has_given_up = program != nullptr && !program->has_crashed && !program->exception;
    const bool is_of_kernel = (std::holds_alternative<facts::Replayed>(issue.facts) ||
                               std::holds_alternative<facts::EscapedCapture>(issue.facts) ||
                               kernel_beside_operator(issue) != nullptr) &&
                              assessment.verdict == Verdict::warn && !assessment.may_be_consequence;
    const Verdict verdict = is_of_kernel ? Verdict::fail : assessment.verdict;
    return {-static_cast<int>(verdict), has_given_up ? 2 : static_cast<int>(is_of_kernel)};
}

/// Those with equal keys keep their order.
template <class Key>
std::vector<Issue> sorted_by(std::vector<Issue> issues, Key key) {
    std::multimap<decltype(key(issues.front())), Issue> ordered;
    for (Issue& issue : issues) {
        const auto place = key(issue);
        ordered.emplace(place, std::move(issue));
    }
    std::ranges::transform(ordered, issues.begin(),
                           [](auto& entry) { return std::move(entry.second); });
    return issues;
}

}  // namespace

std::vector<Issue> in_order(std::vector<Issue> issues) {
    issues = sorted_by(std::move(issues), place_in_time);
    blame_varying_sum(issues);
    std::erase_if(issues, [all = issues](const Issue& issue) {
        return is_redundant(issue, all) || is_reported_by_operators(issue, all) ||
               repeats_a_surer_pair(issue, all);
    });
    const bool runs_agree = has<facts::RunsAgree>(issues);
    const bool has_failure = std::ranges::any_of(issues, names_a_failure);
    std::vector<Issue> kept;
    std::int64_t failed_at = INT64_MAX;
    for (Issue& issue : issues) {
        const Assessment assessment = assess(issue);
        const bool is_late = place_in_time(issue).first > 1;
        const bool is_explained = assessment.may_be_consequence &&
                                  (is_late ? failed_at != INT64_MAX : failed_at <= issue.time_ns);
        const bool is_moot = assessment.verdict < Verdict::fail &&
                             ((has_failure && assessment.doubt != Doubt::none) ||
                              (runs_agree && assessment.doubt == Doubt::unset_input));
        if (!is_explained && !is_moot) {
            failed_at = assessment.verdict == Verdict::fail ? std::min(failed_at, issue.time_ns)
                                                            : failed_at;
            kept.push_back(std::move(issue));
        }
    }
    return sorted_by(std::move(kept), rank_of);
}

}  // namespace gpudiag::watch
