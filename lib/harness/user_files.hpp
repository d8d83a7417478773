#pragma once

#include "lib/arrays/bad_input.hpp"
#include "lib/arrays/reader.hpp"
#include "lib/arrays/requirements.hpp"
#include "lib/harness/context.hpp"

/// How a check gets at its user's arrays.
namespace gpudiag {

Parameter order_parameter();

/// --dtype. It also takes the names that C, NumPy and PyTorch have for the choices.
Parameter dtype_parameter(std::vector<std::string> choices, std::string help);

/// Runs the case through the function that its descriptor has for its source. What was assumed in
/// reading files is added to the result.
Result run_case(Context& context);

/// The hints with the type that --dtype names, if it was given.
ReadHints with_given_type(const Params& params, ReadHints hints = {});

/// As --dtype spells it: complex64 for a pair of fp32.
std::string type_name(Dtype type, bool is_complex);

/// The hints with the --order that was given, and the memory that one array may take.
ReadHints with_order_and_memory(Context& context, ReadHints hints = {});

/// Reads the file that a parameter names, in the --order that was given.
Array read_parameter(Context& context, const std::string& parameter, ReadHints hints);

/// Sets a size from a file, which must agree with the option if that was given too.
Params with_size(const Params& params, const std::string& name, std::size_t size,
                 const Array& from);

/// The size that an option was given, or 0.
std::size_t given_size(const Params& params, const std::string& name);

/// The type in which to compute with these arrays unless told otherwise: fp64 or fp32.
Dtype working_type(const Array& array);

}  // namespace gpudiag
