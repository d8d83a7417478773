#include "apps/gpudiag/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "apps/gpudiag/render/layout.hpp"
#include "checks/registry.hpp"
#include "checks/selftest/selftest.hpp"
#include "kernels/base/text.hpp"
#include "kernels/runtime/gpus.hpp"

namespace gpudiag {
namespace {

/// Help within 80 columns, which CLI11's own does not keep to.
class HelpFormatter final : public CLI::Formatter {
public:
    std::string make_option(const CLI::Option* option, bool is_positional) const override {
        std::string name = option->get_name(is_positional, !is_positional);
        if (const std::size_t comma = name.find(','); comma != std::string::npos) {
            name.insert(comma + 1, " ");
        }
        const bool takes_value = !is_positional && option->get_items_expected_max() > 0;
        return entry(takes_value ? name + " " + option->get_type_name() : name,
                     option->get_description());
    }

    std::string make_subcommand(const CLI::App* command) const override {
        return entry(command->get_name(), command->get_description());
    }

    std::string make_footer(const CLI::App* command) const override {
        return "\n" + command->get_footer();
    }

private:
    static std::string entry(const std::string& name, const std::string& description) {
        constexpr std::size_t column = 24;
        const std::string lead = "  " + name;
        return (width_of(lead) + 2 <= column ? padded(lead, column)
                                             : lead + "\n" + padded("", column)) +
               wrapped(description, column, column);
    }
};

template <class Target>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& placeholder,
                       const std::string& help, Target store) {
    return command.add_option_function<std::string>(name, store, help)
        ->type_name(placeholder)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void add_parameter(CLI::App& command, const Parameter& parameter, Arguments& arguments) {
    const auto store = [&arguments, &parameter](const std::string& text) {
        arguments[parameter.name] = text;
    };
    if (parameter.placeholder.empty()) {
        command.add_flag_callback(
            "--" + parameter.name, [store] { store("true"); }, parameter.help);
        return;
    }
    const std::string fallback =
        parameter.follows.empty() ? parameter.fallback : "--" + parameter.follows;
    add_value(command, (parameter.positional ? "" : "--") + parameter.name, parameter.placeholder,
              fallback.empty() ? parameter.help
                               : fmt::format("{} (default {})", parameter.help, fallback),
              store)
        ->required(parameter.positional);
}

/// Adds the options that commands share, in the groups that make sense for each.
class SharedOptions {
public:
    SharedOptions(CLI::App& command, CommonOptions& options)
        : command_(&command), options_(&options) {}

    void for_devices() const {
        value(
            "-d,--device", "LIST",
            "Indexes, UUIDs or PCI addresses with commas; all; or cpu for the control (default 0)",
            options_->device);
        value("--seed", "N|random", "One seed gives the same inputs everywhere (default 1)",
              options_->seed);
        value("--timeout", "DURATION",
              "Longest time for one step on the device (default 10s, and more for large steps)",
              options_->timeout);
        value("--cuda-libs", "DIR", "Take cuBLAS and cuSOLVER from this folder alone",
              options_->cuda_libs);
    }

    void for_checks(const Descriptor& check) const {
        std::vector<std::string> faults;
        faults.reserve(check.faults.size());
        for (const FaultKind kind : check.faults) {
            faults.emplace_back(name_of(kind));
        }
        value("--repeat", "N", "Run the same inputs N times and compare the bits",
              options_->repeat);
        value("--inject", "FAULT", "Plant a fault: " + list_of(faults, "or"), options_->inject);
        value("--save", "DIR", "On a failure, keep the arrays there as .npy files", options_->save);
        if (check.has_timeline) {
            value("--plot", "FILE.svg", "Draw the measurements over time", options_->plot);
            value("--samples", "FILE.csv", "Write every measurement", options_->samples);
        }
    }

    void for_output() const {
        auto* format = value("--format", "FORMAT",
                             "text, json, markdown, junit or csv (default text)", options_->format);
        flag("-j,--json", "The same as --format json", options_->json)->excludes(format);
        command_
            ->add_option("-o,--output", options_->outputs,
                         "Also write FILE, by its ending: .txt .json .md .xml .csv")
            ->type_name("FILE")
            ->allow_extra_args(false)
            ->group(group);
        auto* quiet = flag("-q,--quiet", "One line for each result", options_->quiet);
        flag("-v,--verbose", "Every stage and figure", options_->verbose)->excludes(quiet);
        flag("--strict", "Exit 1 on a warning", options_->strict);
        flag("--identify", "Include host name, full UUID and serial number", options_->identify);
    }

private:
    static constexpr const char* group = "Shared options";

    template <class Target>
    CLI::Option* value(const char* name, const char* placeholder, const std::string& help,
                       Target& target) const {  // NOLINT(modernize-use-nodiscard)
        return add_value(*command_, name, placeholder, help,
                         [&target](const std::string& text) { target = text; })
            ->group(group);
    }

    CLI::Option* flag(const char* name, const char* help, bool& target) const {
        return command_->add_flag(name, target, help)->group(group);
    }

    CLI::App* command_;
    CommonOptions* options_;
};

void add_commands(CLI::App& app, Arguments& given, CommonOptions& options) {
    for (const Descriptor* check : all_checks()) {
        const bool is_tool = check->faults.empty();
        CLI::App& command =
            *app.add_subcommand(check->name, check->question)->group(is_tool ? "Tools" : "Checks");
        command.footer(fmt::format("Examples:\n  {}\n", fmt::join(check->examples, "\n  ")));
        for (const Parameter& parameter : check->parameters) {
            add_parameter(command, parameter, given);
        }
        const SharedOptions shared(command, options);
        if (!is_tool) {
            shared.for_devices();
            shared.for_checks(*check);
        }
        shared.for_output();
    }
    CLI::App& command =
        *app.add_subcommand(std::string(selftest::name), std::string(selftest::question))
             ->group("Tools");
    command.footer("Examples:\n  gpudiag selftest\n  gpudiag selftest --device cpu\n");
    const SharedOptions shared(command, options);
    shared.for_devices();
    shared.for_output();
}

std::string version_text() {
    const std::string cuda = built_in_cuda_version();
    return fmt::format("gpudiag {} ({})", GPUDIAG_VERSION,
                       cuda.empty() ? "without CUDA"
                                    : fmt::format("CUDA {}, for {}", cuda, GPUDIAG_ARCHITECTURES));
}

std::string command_names() {
    std::vector<std::string> names;
    for (const Descriptor* check : all_checks()) {
        names.push_back(check->name);
    }
    names.emplace_back(selftest::name);
    return list_of(names, "or");
}

}  // namespace

std::variant<Invocation, Reply> parse_command_line(std::span<const std::string> arguments) {
    CLI::App app("Is it my GPU, my set-up, the library, my code, or only rounding?", "gpudiag");
    app.formatter(std::make_shared<HelpFormatter>());
    app.set_version_flag("--version", version_text());
    app.require_subcommand(0, 1);
    // With no configuration file, --v and -v need not be told apart by name alone.
    app.option_defaults()->configurable(false);

    Arguments given;
    CommonOptions options;
    add_commands(app, given, options);
    app.footer(
        "Exit codes: 0 right, 1 wrong or hung, 2 could not judge.\n"
        "For a command's options: gpudiag COMMAND --help\n");

    try {
        app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
        std::ostringstream text;
        app.exit(request, text, text);
        return Reply{text.str()};
    } catch (const CLI::ExtrasError&) {
        const std::string extra = app.remaining(true).empty() ? "" : app.remaining(true).front();
        throw UsageError(app.get_subcommands().empty()
                             ? fmt::format("'{}' is not a command: try {}", extra, command_names())
                             : fmt::format("'{}' is not an option of {}: see --help", extra,
                                           app.get_subcommands().front()->get_name()));
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what());
    }
    if (app.get_subcommands().empty()) {
        throw UsageError(fmt::format("name a command: {}; or see --help", command_names()));
    }

    const std::string name = app.get_subcommands().front()->get_name();
    Invocation invocation = name == selftest::name
                                ? make_selftest_invocation(options)
                                : make_invocation(find_check(name), given, options);
    invocation.command = "gpudiag";
    for (const std::string& argument : arguments) {
        invocation.command += " " + shell_word(argument);
    }
    return invocation;
}

}  // namespace gpudiag
