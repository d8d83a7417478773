#include "lib/harness/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace gpudiag {

Parameter count_parameter(std::string name, std::string default_text, std::string help,
                          Limits limits) {
    return {.name = std::move(name),
            .placeholder = "N",
            .help = std::move(help),
            .default_text = std::move(default_text),
            .parse = [limits](std::string_view text) { return Value(parse_count(text, limits)); }};
}

Parameter real_parameter(std::string name, std::string default_text, std::string help,
                         double least) {
    return {.name = std::move(name),
            .placeholder = "X",
            .help = std::move(help),
            .default_text = std::move(default_text),
            .parse = [least](std::string_view text) { return Value(parse_real(text, least)); }};
}

Parameter duration_parameter(std::string name, std::string default_text, std::string help) {
    return {
        .name = std::move(name),
        .placeholder = "DURATION",
        .help = std::move(help),
        .default_text = std::move(default_text),
        .parse = [](std::string_view text) { return Value(parse_duration(text, true).count()); }};
}

Parameter flag_parameter(std::string name, std::string help) {
    return {.name = std::move(name),
            .help = std::move(help),
            .default_text = "false",
            .parse = [](std::string_view text) { return Value(text == "true"); }};
}

Parameter file_parameter(std::string name, std::string help) {
    return {.name = std::move(name),
            .placeholder = "FILE",
            .help = std::move(help),
            .parse =
                [](std::string_view text) {
                    if (text.empty()) {
                        throw UsageError("the file's name is empty");
                    }
                    return Value(std::string(text));
                },
            .names_a_file = true};
}

Parameter choice_parameter(std::string name, std::vector<std::string> choices, std::string help) {
    return {.name = std::move(name),
            .placeholder = fmt::format("{}", fmt::join(choices, "|")),
            .help = std::move(help),
            .default_text = choices.front(),
            .parse = [choices = std::move(choices)](std::string_view text) {
                if (std::ranges::find(choices, text) == choices.end()) {
                    throw UsageError(fmt::format("'{}' is not {}", text, list_of(choices, "or")));
                }
                return Value(std::string(text));
            }};
}

Parameter choice_parameter(std::string name, Names choices, std::string help) {
    return choice_parameter(
        std::move(name), std::vector<std::string>(choices.begin(), choices.end()), std::move(help));
}

Params::Params(const std::vector<Parameter>& declared, Arguments given)
    : declared_(&declared), given_(std::move(given)) {
    for (const auto& [name, text] : given_) {
        try {
            declaration(name).parse(text);
        } catch (const UsageError& error) {
            throw UsageError(fmt::format("--{}: {}", name, error.what()));
        }
    }
}

Params Params::with(const std::string& name, std::string text) const {
    Arguments arguments = given_;
    if (given(name) || text != declaration(name).default_text) {
        arguments[name] = std::move(text);
    }
    return {*declared_, std::move(arguments)};
}

Params Params::without(const std::string& name) const {
    Arguments arguments = given_;
    arguments.erase(name);
    return {*declared_, std::move(arguments)};
}

const Parameter& Params::declaration(const std::string& name) const {
    const auto found = std::ranges::find(*declared_, name, &Parameter::name);
    if (found == declared_->end()) {
        throw std::logic_error("there is no parameter " + name);
    }
    return *found;
}

std::optional<Value> Params::find(const std::string& name) const {
    const Parameter* parameter = &declaration(name);
    if (!given(name) && !parameter->default_from.empty()) {
        parameter = &declaration(parameter->default_from);
    }
    if (given(parameter->name)) {
        return parameter->parse(given_.at(parameter->name));
    }
    return parameter->default_text.empty()
               ? std::nullopt
               : std::optional(parameter->parse(parameter->default_text));
}

std::vector<std::string> Params::files() const {
    std::vector<std::string> names;
    for (const auto& [name, text] : given_) {
        if (declaration(name).names_a_file) {
            names.push_back(text);
        }
    }
    return names;
}

void Params::excludes(const std::string& name, const std::vector<std::string>& others) const {
    for (const std::string& other : others) {
        if (given(name) && given(other)) {
            throw UsageError(fmt::format("--{} does not go with --{}", other, name));
        }
    }
}

void Params::needs(const std::string& name, const std::string& other) const {
    if (given(name) && !given(other)) {
        throw UsageError(fmt::format("--{} needs --{} too", name, other));
    }
}

Values Params::values() const {
    Values values;
    for (const Parameter& parameter : *declared_) {
        if (auto value = find(parameter.name)) {
            std::string key = parameter.name;
            std::ranges::replace(key, '-', '_');
            values.emplace_back(std::move(key), *std::move(value));
        }
    }
    return values;
}

std::vector<std::string> Params::command_words() const {
    std::vector<std::string> words;
    for (const Parameter& parameter : *declared_) {
        if (!given(parameter.name)) {
            continue;
        }
        const std::string& text = given_.at(parameter.name);
        if (parameter.placeholder.empty()) {
            if (text == "true") {
                words.push_back("--" + parameter.name);
            }
            continue;
        }
        if (!parameter.positional) {
            words.push_back("--" + parameter.name);
        }
        // Only a file's name can start with a dash, and it must not be read as an option.
        words.push_back(text.size() > 1 && text.front() == '-' ? "./" + text : text);
    }
    return words;
}

}  // namespace gpudiag
