#pragma once

#include "checks/core/comparison.hpp"
#include "checks/core/context.hpp"
#include "checks/diagnosis/clues.hpp"
#include "checks/files/bad_input.hpp"
#include "checks/files/reader.hpp"

/// What all checks do with people's own arrays.
namespace gpudiag {

Parameter order_parameter();

/// `input` and `result` are the parameters that name those files.
Source source_of(const Params& params, const std::string& input, const std::string& result);

/// The hints with the type that --dtype names, if it was given.
ReadHints with_given_type(const Params& params, ReadHints hints = {});

/// As --dtype spells it: complex64 for a pair of fp32.
std::string type_name(Dtype type, bool is_complex);

/// Reads the file that a parameter names, in the --order that was given.
Array read_parameter(Context& context, const std::string& parameter, ReadHints hints);

// Each of these throws an `Error` with `bad-input`.

void require_real(const Array& array);
void require_finite(const Array& array);

/// Gives the array this shape, from which its own may differ only by dimensions of 1.
/// `why` completes "… where WHY 64×64".
void require_shape(Array& array, const Dimensions& shape, const std::string& why);

/// Makes a list a matrix of one column.
void require_matrix(Array& array);

/// Sets a size from a file, which must agree with the option if that was given too.
Params with_size(const Params& params, const std::string& name, std::size_t size,
                 const Array& from);

/// The size that an option was given, or 0.
std::size_t given_size(const Params& params, const std::string& name);

/// The type in which to compute with these arrays unless told otherwise: fp64 or fp32.
Dtype working_type(const Array& array);

/// Holds each value to `expect(index)`, widened by the digits that it was printed with.
/// `input_at` is optional, and as in `Clues`.
Evidence compare_array(ThreadPool& pool, const Array& actual,
                       const std::function<Expectation(std::size_t)>& expect,
                       const std::function<double(std::size_t)>& input_at = {});

/// The sizes that an element may have had before it was saved.
std::vector<std::size_t> element_bytes(const Array& array);

/// The clues refer to both arguments.
Clues clues_from(const Array& actual, const Evidence& evidence);

/// The verdict on a user's result: a `fail` with its causes, or a `pass` that says what the
/// differences are. `bound` names what the values were held to.
Result verdict_on(const Array& actual, const Clues& clues, const std::string& bound);

/// Adds what was assumed in reading the array.
void add_notes(Result& result, const Array& array);

}  // namespace gpudiag
