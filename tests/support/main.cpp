#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include "lib/platform/start.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
    gpudiag::prepare_process();
    return Catch::Session().run(argc, argv);
}
