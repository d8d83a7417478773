// Windows starts each thread with the x87 unit set to round to 53 bits, which makes a long double
// no better than a double. MinGW mends that for the main thread alone, so the linker's --wrap sends
// libgcc's start of every other thread through here.

#include <memory>
#include <tuple>

namespace {

using ThreadFunction = void* (*)(void*);

struct ThreadStart {
    ThreadFunction function;
    void* argument;
};

void* start_in_full_precision(void* start) {
    const ThreadStart thread = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(start));
    asm volatile("fninit");
    return thread.function(thread.argument);
}

}  // namespace

int real_create(void*, ThreadFunction, void*) asm("__real___gthr_win32_create");
// NOLINTNEXTLINE(misc-use-internal-linkage): the linker calls it.
int wrap_create(void* thread, ThreadFunction function,
                void* argument) asm("__wrap___gthr_win32_create");

int wrap_create(void* thread, ThreadFunction function, void* argument) {
    auto start = std::make_unique<ThreadStart>(function, argument);
    const int error = real_create(thread, start_in_full_precision, start.get());
    if (error == 0) {
        std::ignore = start.release();  // The thread has it.
    }
    return error;
}
