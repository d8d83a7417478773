#pragma once

#include "lib/trace/trace_file.hpp"
#include "lib/watch/data_flow.hpp"
#include "lib/watch/failed_calls.hpp"
#include "lib/watch/observed.hpp"

namespace gpudiag::watch {

/// How a process's trace came to its end.
struct TraceEnd {
    std::size_t calls = 0;
    bool is_incomplete = false;
    bool was_cut_short = false;  ///< The program was stopped, crashed, or is still running.
    bool has_timed_out = false;
    std::vector<trace::BusyThread> busy_threads;
};

/// Judges the events of one process as they come, in bounded memory.
class ProcessJudge {
public:
    /// It keeps the fingerprints of so many steps.
    ProcessJudge(Symboliser symboliser, std::size_t fingerprints);
    ProcessJudge(const ProcessJudge&) = delete;
    ProcessJudge& operator=(const ProcessJudge&) = delete;
    ~ProcessJudge() = default;

    void add(const trace::Event& event);
    Observed finish(const TraceEnd& end) &&;

private:
    void take(const Step& step);
    void take(const trace::Started& start);
    void take(const trace::DeviceUsed& device);
    void take(const trace::Allocated& allocation);
    void take(const trace::Noted& note);
    void take(const trace::Copied& copy, const trace::Examined* examined);
    void take(const trace::Launched& launch, const trace::Scanned* scan);
    void keep(StepFingerprint step);
    [[nodiscard]] Issue describe_hang(const std::vector<trace::BusyThread>& threads) const;

    std::shared_ptr<Catalog> catalog_;
    Issues issues_;
    DataFlow flow_{*catalog_, issues_};
    FailedCalls failures_{issues_};
    Surroundings around_{catalog_.get(), &flow_.buffers()};
    UnfinishedLaunches unfinished_;
    Timing timing_;
    Sequencer sequencer_{[this](const Step& step) { take(step); }};

    Observed observed_;
    trace::NameId last_kernel_ = 0;
    std::size_t fingerprints_left_;
    std::map<std::uint32_t, Sequence> by_thread_;
    std::vector<std::pair<SavedCopy, BufferPtr>> saved_;  ///< A later kernel may tell their types.
};

}  // namespace gpudiag::watch
