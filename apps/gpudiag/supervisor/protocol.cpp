#include "apps/gpudiag/supervisor/protocol.hpp"

#include <nlohmann/json.hpp>

#include "checks/core/serialise.hpp"
#include "checks/registry.hpp"

namespace gpudiag {
namespace {

std::string to_message(const Json& json) {
    std::string message;
    Json::to_cbor(json, message);
    return message;
}

Json job_json(const Job& job) {
    const Settings& settings = job.settings;
    return {{"check", job.check->name},
            {"title", job.title},
            {"case", job.what.name},
            {"arguments", job.what.params.arguments()},
            {"libraries", job.what.libraries},
            {"source", job.what.source},
            {"optional", job.what.optional},
            {"users_arithmetic", job.what.users_arithmetic},
            {"adapts", job.what.adapts},
            {"seed", settings.seed},
            {"repeat", settings.repeat},
            {"timeout", settings.timeout ? Json(settings.timeout->count()) : Json()},
            {"fault", settings.fault ? Json(to_string(*settings.fault)) : Json()},
            {"save_folder", settings.save_folder},
            {"cuda_libs", settings.cuda_libs},
            {"verbose", settings.verbose},
            {"wants_samples", settings.wants_samples}};
}

Job job_in(const Json& json) {
    const Descriptor& check = find_check(json.at("check").get<std::string>());
    Job job{.check = &check,
            .title = json.at("title"),
            .what = {.name = json.at("case"),
                     .params = Params(check.parameters, json.at("arguments").get<Arguments>()),
                     .libraries = json.at("libraries"),
                     .source = json.at("source"),
                     .optional = json.at("optional"),
                     .users_arithmetic = json.at("users_arithmetic"),
                     .adapts = json.at("adapts")},
            .settings = {.seed = json.at("seed"),
                         .repeat = json.at("repeat"),
                         .save_folder = json.at("save_folder"),
                         .cuda_libs = json.at("cuda_libs"),
                         .verbose = json.at("verbose"),
                         .wants_samples = json.at("wants_samples")}};
    if (const Json& timeout = json.at("timeout"); !timeout.is_null()) {
        job.settings.timeout = Seconds(timeout.get<double>());
    }
    if (const Json& fault = json.at("fault"); !fault.is_null()) {
        job.settings.fault = parse_fault(fault.get<std::string>());
    }
    return job;
}

/// An event is an array: its name, then its members.
struct EventWriter {
    Json operator()(const Stage& stage) const {
        return Json::array(
            {"stage", stage.thread, stage.kind, stage.name, stage.task, stage.deadline.count()});
    }
    Json operator()(const event::Opened& e) const { return Json::array({"opened", e.device}); }
    Json operator()(const event::Learned& e) const { return Json::array({"learned", e.facts}); }
    Json operator()(const event::Finished& e) const {
        return Json::array(
            {"finished", e.result, e.spoiled, e.result.samples.columns, e.result.samples.values});
    }
    Json operator()(const event::Refused& e) const { return Json::array({"refused", e.reason}); }
    Json operator()(const event::LookedUp& e) const {
        return Json::array({"looked up", e.selectors});
    }
    Json operator()(const event::Circumstances& e) const {
        return Json::array(
            {"circumstances", e.other_processes ? Json(*e.other_processes) : Json(), e.health});
    }
    Json operator()(const Interim& e) const {
        return Json::array(
            {"interim", e.result, e.line, e.result.samples.columns, e.result.samples.values});
    }
};

}  // namespace

std::string encode(const Assignment& assignment) {
    Json json{{"selectors", assignment.selectors},
              {"threads", assignment.host.threads},
              {"bytes", assignment.host.bytes},
              {"workers_on_gpu", assignment.host.workers_on_gpu},
              {"jobs", Json::array()}};
    for (const Job& job : assignment.jobs) {
        json["jobs"].push_back(job_json(job));
    }
    return to_message(json);
}

Assignment decode_assignment(const std::string& message) {
    const Json json = Json::from_cbor(message);
    Assignment assignment{.selectors = json.at("selectors"),
                          .host = {.threads = json.at("threads"),
                                   .bytes = json.at("bytes"),
                                   .workers_on_gpu = json.at("workers_on_gpu")}};
    for (const Json& job : json.at("jobs")) {
        assignment.jobs.push_back(job_in(job));
    }
    return assignment;
}

std::string encode(const Event& event) { return to_message(std::visit(EventWriter{}, event)); }

Event decode_event(const std::string& message) {
    const Json json = Json::from_cbor(message);
    const std::string name = json.at(0);
    const Json& first = json.at(1);
    if (name == "stage") {
        return Stage{.thread = first,
                     .kind = json.at(2),
                     .name = json.at(3),
                     .task = json.at(4),
                     .deadline = Seconds(json.at(5).get<double>())};
    }
    if (name == "opened") {
        return event::Opened{first.get<DeviceId>()};
    }
    if (name == "learned") {
        return event::Learned{first.get<Environment>()};
    }
    const auto sampled_result = [&] {
        auto result = first.get<Result>();
        result.samples = {.columns = json.at(3), .values = json.at(4)};
        return result;
    };
    if (name == "finished") {
        return event::Finished{.result = sampled_result(), .spoiled = json.at(2)};
    }
    if (name == "interim") {
        return Interim{.result = sampled_result(), .line = json.at(2)};
    }
    if (name == "refused") {
        return event::Refused{first.get<std::string>()};
    }
    if (name == "looked up") {
        return event::LookedUp{first.get<std::vector<std::string>>()};
    }
    return event::Circumstances{
        .other_processes = first.is_null() ? std::nullopt : std::optional(first.get<unsigned>()),
        .health = json.at(2)};
}

}  // namespace gpudiag
