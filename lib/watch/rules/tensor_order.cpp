#include "lib/watch/rules/rule.hpp"

namespace gpudiag::watch {
namespace {

using facts::Certainty;
using facts::TensorUser;
using trace::TensorUse;

/// Two of PyTorch's operators use the same bytes, with no event or wait between them. Their tensors
/// are known exactly, so nothing is left to guess. Of a kernel of the user's own, only the pointers
/// are known until its replay.
class TensorOrderRule final : public Rule {
public:
    using Rule::Rule;

    void on_launch(const LaunchStep& step) override {
        const Launch& launch = *step.launch;
        note_work(launch.event.call, step.moment);
        if (is_captured(step.launch)) {
            own_kernels_.insert(launch.kernel);
        }
        if (!own_kernels_.contains(launch.kernel)) {
            return;
        }
        for (const PointerArgument& pointer : launch.pointers) {
            const ParameterType type = launch.kernel->signature.parameter(pointer.parameter);
            if (!type.is_volatile) {
                const TensorUse use = type.is_read_only ? TensorUse::reads : TensorUse::writes;
                const Range first_byte{pointer.offset, pointer.offset + 1};
                const Entry entry{
                    {launch.event.call, use}, step.moment, first_byte, step.launch, pointer};
                check(pointer.buffer, entry);
                remember(pointer.buffer, entry);
            }
        }
    }

    void on_copy(const CopyStep& step) override {
        const trace::Copied& copy = *step.copy;
        note_work(copy.call, step.moment);
        last_download_ns_ = copy.is_download() ? copy.call.start_ns : last_download_ns_;
        const trace::Location& host = copy.host_end();
        if (copy.call.place != 0 && host.space == trace::Space::pinned && copy.rows == 1) {
            remember(host.buffer,
                     {{copy.call, copy.is_download() ? TensorUse::writes : TensorUse::reads},
                      step.moment,
                      copy.span_at(host)});
        }
    }

    void on_operator(const trace::OperatorRan& ran) override {
        if (ran.stream != 0 && !last_work_.contains(ran.call.thread)) {
            return;
        }
        const Moment moment = ran.stream != 0 ? last_work_.at(ran.call.thread) : Moment{};
        for (const auto& [buffer, bytes, use] : ran.accesses) {
            const Entry entry{{ran.call, use}, moment, bytes};
            check(buffer, entry);
            if (moment.stream != 0) {
                remember(buffer, entry);
            }
        }
    }

    /// With the back end cudaMallocAsync, any later tensor may get the memory.
    void on_release(const Buffer& buffer, const trace::Call& call, Moment moment) override {
        if (moment.stream != 0) {
            check(buffer.id(), {{call, TensorUse::makes}, moment, {0, buffer.bytes()}});
        }
        entries_.erase(buffer.id());
    }

    /// Benchmarks, Triton's too, warm up in a new stream that waits for nothing. Then they capture
    /// a graph, and have not looked at any value. No warm-up is meant to be in the default stream.
    void on_note(const trace::Noted& note) override {
        if (note.fact != trace::Fact::capture_begun) {
            return;
        }
        if (first_ && !first_->is_later_on_host) {
            first_->may_be_warm_up |= first_->later.call.start_ns > last_download_ns_;
        }
        for (auto& [key, pair] : beside_kernels_) {
            pair.may_be_warm_up |=
                pair.later.call.start_ns > last_download_ns_ &&
                pair.launch_beside_operator()->event.stream != trace::legacy_stream;
        }
    }

    /// A wait that is not recorded may come after both, and still order them.
    void on_end(bool /*is_complete*/) override {
        if (state().facts.contains(trace::Fact::unseen_order)) {
            return;
        }
        if (first_) {
            report(*first_, first_->later.call, 0);
        }
        // The rule for streams has the small subjects.
        for (std::uint64_t subject = UINT64_MAX; const auto& [key, pair] : beside_kernels_) {
            report(pair, pair.later.call, subject--);
        }
    }

private:
    struct Entry {
        TensorUser user;
        Moment moment;  ///< The host's has no stream.
        Range bytes;
        LaunchPtr launch;  ///< These two are for a kernel of the user's own.
        PointerArgument pointer;

        [[nodiscard]] facts::Operation operation(trace::BufferId buffer) const {
            return {.launch = launch,
                    .tensor = launch ? std::nullopt
                                     : std::optional(trace::TensorAccess{buffer, bytes, user.use}),
                    .call = user.call,
                    .writes = user.use != TensorUse::reads};
        }
    };

    static bool is_captured(const LaunchPtr& launch) {
        return launch && launch->event.python_arguments != 0;
    }

    void note_work(const trace::Call& call, Moment moment) {
        // A server may start a thread for each request. An operator that is under way when they
        // are forgotten goes unchecked.
        constexpr std::size_t max_threads = 4096;
        if (last_work_.size() > max_threads) {
            last_work_.clear();
        }
        last_work_[call.thread] = moment;
    }

    void check(trace::BufferId buffer, const Entry& later) {
        for (const Entry& earlier : entries_[buffer]) {
            if (!overlap(earlier.bytes, later.bytes) ||
                std::max(earlier.user.use, later.user.use) == TensorUse::reads ||
                state().clocks.is_before(earlier.moment, later.moment.stream)) {
                continue;
            }
            if (!earlier.launch && !later.launch) {
                keep_operators(earlier, later);
            } else if (!earlier.launch || !later.launch) {
                keep_kernel_and_operator(*state().buffers.find(buffer), earlier, later);
            }
        }
    }

    /// One missing wait makes many pairs, so only the first of the surest is kept.
    void keep_operators(const Entry& earlier, const Entry& later) {
        const facts::UnorderedOperators pair{earlier.user, later.user, later.moment.stream == 0};
        if (!first_ || (first_->may_be_harmless() && !pair.may_be_harmless())) {
            first_ = pair;
        }
    }

    /// Whatever a kernel does with a tensor clashes with an operator that writes it. If that only
    /// reads, it takes a replay to tell. And what looks like a pointer in a struct may be padding.
    void keep_kernel_and_operator(const Buffer& buffer, const Entry& earlier, const Entry& later) {
        const Entry& kernel = earlier.launch ? earlier : later;
        const Entry& other = earlier.launch ? later : earlier;
        const bool is_likely = other.user.use != TensorUse::reads && !kernel.pointer.is_in_struct;
        // Through pinned memory a kernel may talk to the host. A release is the rule for streams'.
        if (!trace::is_scannable(buffer.allocation.kind) ||
            other.user.call.kind == trace::CallKind::release ||
            (!is_likely && !is_captured(kernel.launch))) {
            return;
        }
        beside_kernels_.try_emplace(
            {kernel.launch->event.kernel, kernel.pointer.parameter, is_likely},
            facts::Unordered{buffer, earlier.operation(buffer.id()), later.operation(buffer.id()),
                             is_likely ? Certainty::likely : Certainty::possible});
    }

    void remember(trace::BufferId buffer, const Entry& entry) {
        // It bounds the time of each step. A buffer of small tensors holds 4,096 at most.
        constexpr std::size_t max_entries = 1024;
        std::deque<Entry>& entries = entries_[buffer];
        std::erase_if(entries, [&](const Entry& old) {
            const bool is_replaced =
                !is_captured(old.launch) && old.moment.stream == entry.moment.stream &&
                old.bytes == entry.bytes &&
                (entry.user.use != TensorUse::reads || old.user.use == TensorUse::reads);
            return is_replaced || state().clocks.is_finished(old.moment);
        });
        if (entries.size() == max_entries) {
            entries.pop_front();
        }
        entries.push_back(entry);
    }

    std::unordered_map<std::uint32_t, Moment> last_work_;  ///< Of each thread.
    std::unordered_map<trace::BufferId, std::deque<Entry>> entries_;
    std::optional<facts::UnorderedOperators> first_;
    std::int64_t last_download_ns_ = 0;
    std::set<const Kernel*> own_kernels_;
    /// The first for each kernel, parameter and certainty.
    std::map<std::tuple<trace::NameId, std::size_t, bool>, facts::Unordered> beside_kernels_;
};

}  // namespace

std::unique_ptr<Rule> tensor_order_rule(const State& state, Issues& issues) {
    return std::make_unique<TensorOrderRule>(state, issues);
}

}  // namespace gpudiag::watch
