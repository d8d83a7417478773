#include "lib/platform/program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <system_error>

#include "lib/base/text.hpp"
#include "lib/platform/files.hpp"
#include "lib/platform/shell.hpp"

namespace gpudiag {
namespace {

constexpr std::array stopping_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// Null-terminated, as `exec` wants them.
std::vector<char*> pointers_to(std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
    return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
    std::vector<std::string> entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
        if (const std::string text = *entry; !variables.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : variables) {
        entries.emplace_back(name).append("=").append(value);
    }
    return entries;
}

std::multimap<int, int> children_by_parent() {
    std::multimap<int, int> children;
    for (const std::filesystem::path& path : matches_of("/proc", "[0-9]*/stat")) {
        // "pid (name) state parent …", where the name may hold anything.
        std::string line;
        std::getline(std::ifstream(path), line, '\0');
        int pid = 0;
        int parent = 0;
        char state = 0;
        if (std::istringstream(line) >> pid &&
            std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent) {
            children.emplace(parent, pid);
        }
    }
    return children;
}

}  // namespace

/// While it exists, signals come through a file instead of ending this process. Those that it was
/// started to ignore, as by nohup, stay ignored.
class Program::Signals {
public:
    Signals() : child_action_(std::signal(SIGCHLD, SIG_DFL)) {
        sigset_t taken;
        sigemptyset(&taken);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}) {
            if (struct sigaction action{};
                sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
                sigaddset(&taken, signal);
            }
        }
        sigprocmask(SIG_BLOCK, &taken, &before_);
        file_ = FileHandle(signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd");
    }
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;
    ~Signals() { restore(); }

    void restore() const {
        static_cast<void>(std::signal(SIGCHLD, child_action_));
        sigprocmask(SIG_SETMASK, &before_, nullptr);
    }

    [[nodiscard]] int file() const { return file_.number(); }

private:
    void (*child_action_)(int);
    sigset_t before_{};
    FileHandle file_;
};

Program::Program(const Options& options) : signals_(std::make_unique<Signals>()) {
    std::vector<std::string> arguments = options.arguments;
    std::vector<std::string> environment = environment_with(options.variables);
    const std::vector<char*> argv = pointers_to(arguments);
    const std::vector<char*> envp = pointers_to(environment);

    // The child writes its errno here if it cannot become the program.
    std::array<int, 2> ends{-1, -1};
    const FileHandle failures(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1, "pipe2");
    FileHandle childs_end(ends[1], "pipe2");
    pid_ = fork();
    if (pid_ == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signals_->restore();
        dup2(options.input.value_or(STDIN_FILENO), STDIN_FILENO);
        dup2(options.output.value_or(STDOUT_FILENO), STDOUT_FILENO);
        execvpe(argv[0], argv.data(), envp.data());
        const int error = errno;
        _exit(write(childs_end.number(), &error, sizeof error) > 0 ? 127 : 126);
    }
    int error = errno;
    childs_end = FileHandle();
    if (pid_ < 0 || read(failures.number(), &error, sizeof error) > 0) {
        if (pid_ > 0) {
            waitpid(pid_, nullptr, 0);
        }
        throw std::system_error(error, std::generic_category());
    }
}

Program::~Program() { kill_all(); }

Seconds Program::wait(Seconds longest) {
    pollfd source{.fd = signals_->file(), .events = POLLIN};
    poll(&source, 1,
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(longest).count()));
    for (signalfd_siginfo signal{}; read(source.fd, &signal, sizeof signal) == sizeof signal;) {
        const auto number = static_cast<int>(signal.ssi_signo);
        // The terminal sends its signals to the program as well.
        if (number != SIGCHLD && signal.ssi_code != SI_KERNEL && !exit_status_) {
            kill(pid_, number);
        }
        if (std::ranges::count(stopping_signals, number) > 0) {
            interruption_ = number;
        }
    }
    if (int status = 0; !exit_status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
        exit_status_ = exit_status_of(status);
    }
    constexpr Seconds surely_suspended{0.25};
    return std::min(since_last_wait_.lap(), longest + surely_suspended);
}

void Program::kill_all() const {
    if (exit_status_) {
        return;
    }
    kill(pid_, SIGSTOP);  // So that it starts no more.
    const std::multimap<int, int> children = children_by_parent();
    for (std::vector<int> left{pid_}; !left.empty();) {
        const int pid = left.back();
        left.pop_back();
        const auto [begin, end] = children.equal_range(pid);
        std::transform(begin, end, std::back_inserter(left),
                       [](const auto& entry) { return entry.second; });
        kill(pid, SIGKILL);
    }
}

std::string output_of_tool(const std::vector<std::string>& arguments) {
    std::string command = "exec";
    for (const std::string& argument : arguments) {
        command += " " + shell_word(argument);
    }
    command += " </dev/null 2>/dev/null";
    // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(popen(command.c_str(), "re"),
                                                               pclose);
    std::string output;
    for (int c = 0; pipe && (c = std::fgetc(pipe.get())) != EOF;) {
        output += static_cast<char>(c);
    }
    return output;
}

}  // namespace gpudiag
