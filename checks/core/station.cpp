#include "checks/core/station.hpp"

#include <new>
#include <system_error>

#include "kernels/base/text.hpp"
#include "kernels/runtime/gpus.hpp"

namespace gpudiag {
namespace {

/// The thread that opens the device, as stages number it.
constexpr int opening_thread = -1;

Problem out_of_host_resources(std::string evidence) {
    return {
        .cause = Cause::out_of_memory,
        .summary = "the host ran out of memory or threads",
        .evidence = std::move(evidence),
        .advice = "lower the sizes, free some memory, or raise the limits that ulimit -a shows"};
}

}  // namespace

DeviceId unopened_device(const std::string& selector) {
    if (selector == file_selector) {
        return {.kind = DeviceKind::file};
    }
    return selector == cpu_selector ? open_cpu_control()->facts().id
                                    : DeviceId{.index = to_number<int>(selector)};
}

Station::Station(std::string selector, HostShare host, std::span<const Job> queue,
                 Progress& progress)
    : selector_(std::move(selector)),

      progress_(&progress),
      id_(unopened_device(selector_)),
      workshop_(host) {
    std::vector<Library> libraries;
    for (const Job& job : queue) {
        libraries.insert(libraries.end(), job.what.libraries.begin(), job.what.libraries.end());
    }
    opening_ = std::async(std::launch::async, [this, settings = queue.front().settings, libraries] {
        return open(settings, libraries);
    });
}

OpenDevice Station::open(const Settings& settings, const std::vector<Library>& libraries) {
    if (!has_gpu()) {
        return {.backend = open_cpu_control(),
                .telemetry = open_telemetry(id_),
                .free_bytes = SIZE_MAX};
    }
    Tracker tracker(*progress_, opening_thread, settings.timeout);
    OpenDevice device;
    Stopwatch stopwatch;
    DeviceFacts facts;
    tracker.in_driver("starting the driver", [&] {
        const auto gpus = list_gpus();
        facts = select_gpu(gpus, selector_);
    });
    device.driver_start = stopwatch.lap();
    id_ = facts.id;
    progress_->opened(id_);

    // Not earlier: loading holds the dynamic linker's lock, which the driver's start needs too.
    device.libraries = std::make_unique<Libraries>(facts, settings.cuda_libs, *progress_);
    for (const Library library : libraries) {
        device.libraries->fetch(library);
    }
    tracker.in_driver("making a context", [&] {
        device.backend = open_gpu(facts);
        device.free_bytes = device.backend->free_bytes();
    });
    device.context_start = stopwatch.lap();

    tracker.in_driver("starting NVML", [&] {
        device.telemetry = open_telemetry(id_);
        id_.serial = device.telemetry->serial().value_or("");
        if (const auto driver = device.telemetry->driver_version()) {
            progress_->learned({{"driver", *driver}});
        }
    });
    return device;
}

bool Station::is_open() const { return opening_.wait_for(Seconds(0)) == std::future_status::ready; }

std::optional<unsigned> Station::other_processes() const {
    try {
        const auto all = is_open() ? opening_.get().telemetry->compute_processes() : std::nullopt;
        return all && *all > 0 ? std::optional(*all - 1) : std::nullopt;
    } catch (const std::exception&) {
        return std::nullopt;  // The device never opened.
    }
}

const OpenDevice& Station::admit(const Job& job) {
    try {
        const OpenDevice& device = opening_.get();
        if (job.what.source == Source::seed) {
            require_fit(*job.check, job.what.params, device.room(workshop_.host));
        }
        return device;
    } catch (...) {
        workshop_.pool.set_cancelled(true);  // The CPU's head start is of no use now.
        throw;
    }
}

Result Station::attempt(const Job& job) {
    workshop_.pool.set_cancelled(false);
    const std::shared_future<const OpenDevice&> admission =
        std::async(std::launch::async, [&]() -> const OpenDevice& { return admit(job); });
    // The CPU goes ahead of a GPU that is still starting, unless even its own part cannot fit.
    const Footprint need = job.check->footprint(job.what.params, workshop_.host.threads);
    if (!has_gpu() || is_open() || !Room{.host = workshop_.host}.holds(need)) {
        admission.get();
    }
    Context context(job, workshop_, *progress_,
                    [&]() -> const OpenDevice& { return admission.get(); });
    try {
        Result result = job.check->run(context);
        context.finish(result);
        return result;
    } catch (const Cancelled&) {
        admission.get();
        throw;
    } catch (Error& error) {
        error.happened_in(context.host_stage());
        throw;
    }
}

Result Station::run(const Job& job) {
    const Stopwatch stopwatch;
    Result result;
    try {
        result = attempt(job);
    } catch (const UsageError&) {
        throw;
    } catch (const Error& error) {
        spoiled_ = error.problem().sticky;
        result = result_of(error.problem());
    } catch (const std::bad_alloc&) {
        result = result_of(out_of_host_resources("An allocation on the host was refused."));
    } catch (const std::system_error& error) {
        result =
            result_of(out_of_host_resources(std::string("The system says: ") + error.what() + "."));
    } catch (const std::exception& error) {
        result = result_of({.summary = "gpudiag has a bug",
                            .evidence = error.what(),
                            .advice = "report it, with the command"});
    }

    try {
        opening_.get();
    } catch (const Error&) {
        // No valid work was under way, whatever CUDA called it; and a new process would fare no
        // better.
        result.verdict = Verdict::error;
        spoiled_ = false;
    }
    if (job.what.optional && result.has_finding(Cause::library_missing)) {
        result.verdict = Verdict::skip;
        result.summary = "left out: " + result.summary;
    }
    result.seconds = stopwatch.elapsed();
    return stamped(std::move(result), job, id_, selector_);
}

}  // namespace gpudiag
