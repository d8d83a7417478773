// A right program that is built for another generation of GPU.

#include "scripts/programs/program.cuh"

void wrong_architecture() {
    const int n = 1000;
    float* x = upload(some_values(n));
    square_roots<<<blocks_for(n), 256>>>(x, x, n);
    print_sum(download(x, n));
}

int main(int argc, char** argv) {
    return run_named(argc, argv, {{"wrong-architecture", wrong_architecture}});
}
