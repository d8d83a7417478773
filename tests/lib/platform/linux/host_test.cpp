#include "lib/platform/host.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace gpudiag::test {

TEST_CASE("the host's share keeps within the tightest control group above the process") {
    const TempFolder root;
    root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
    CHECK(available_on_host(root.path()).bytes == 8000 * 1024);

    SECTION("version 2, where the page cache counts as free") {
        root.write("proc/self/cgroup", "0::/job/step\n");
        root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
        root.write("sys/fs/cgroup/job/memory.max", "5000\n");
        root.write("sys/fs/cgroup/job/memory.current", "3000\n");
        root.write("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 700\nactive_file 300\n");
        root.write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
        CHECK(available_on_host(root.path()).bytes == 3000);
        CHECK(available_on_host(root.path()).threads == 1);
    }
    SECTION("version 1") {
        root.write("proc/self/cgroup", "4:memory:/job\n");
        root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
        root.write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "1000\n");
        CHECK(available_on_host(root.path()).bytes == 4000);
    }
}

}  // namespace gpudiag::test
