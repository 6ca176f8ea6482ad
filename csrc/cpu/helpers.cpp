#include "cpu/helpers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cfenv>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

#include "cpu/cores.h"

namespace gemscopy::cpu {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kCacheLine = 64, kBoards = 8, kWakesPerTask = 2;
// A helper that polls for longer uses up its time slice, and then loses its core in the middle of a task.
constexpr std::chrono::microseconds kHelperSpin(15);

// std::atomic's own wait yields the core before it sleeps, which on a busy machine costs a whole time slice.
void sleep_while_equal(std::atomic<int>& word, int value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}
void wake_sleeper(std::atomic<int>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

bool is_running(pthread_t thread) {
  clockid_t clock{};
  timespec first{}, second{};
  pthread_getcpuclockid(thread, &clock);
  clock_gettime(clock, &first);
  clock_gettime(clock, &second);
  return first.tv_nsec != second.tv_nsec;
}

void pause_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

// Where a team's tasks are claimed. Helpers may look at it at any time; a claim lets them use the team's part.
struct Board {
  struct alignas(kCacheLine) Batch {
    std::atomic<int> unclaimed, unfinished;
    int tasks = 0;
  };

  std::array<Batch, Team::kBatches> batches;
  std::atomic<bool> is_taken, caller_sleeps, is_failing, has_failed;
  std::atomic<int> helpers;  // those with a lower number may work here
  std::atomic<int> ended_batches;
  const Team::Task* task = nullptr;
  std::exception_ptr error;

  // `on_claim` is told whether more tasks remain.
  bool run_one(const auto& on_claim) {
    for (Batch& batch : batches) {
      for (int left = batch.unclaimed; left > 0;) {
        if (!batch.unclaimed.compare_exchange_weak(left, left - 1)) continue;
        on_claim(left > 1);
        run(batch, batch.tasks - left);
        return true;
      }
    }
    return false;
  }

  void run(Batch& batch, int index) {
    try {
      (*task)(&batch - batches.data(), index);
    } catch (...) {
      if (!is_failing.exchange(true)) {
        error = std::current_exception();
        has_failed = true;
      }
    }
    if (--batch.unfinished > 0) return;
    ++ended_batches;
    if (caller_sleeps) wake_sleeper(ended_batches);
  }
};

namespace {

// Never destroyed, and its threads are never joined, so it cannot hold up or outlive anything at exit.
class Pool {
 public:
  // A forked child has none of the threads, and perhaps a held lock, so it starts with a new pool.
  static Pool& get() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool(); });
      return new Pool();
    }();
    return *pool;
  }

  // Null if all are taken.
  Board* take_board(int helpers) {
    const auto board = std::ranges::find_if(boards_, [](Board& one) { return !one.is_taken.exchange(true); });
    if (board == boards_.end()) return nullptr;
    prepare(helpers, /*is_first_caller=*/board == boards_.begin());
    board->helpers = helpers;
    return &*board;
  }

  // Each thread that finds more work than it can do wakes a few others, so no thread pays for waking them all.
  void wake_some(int helpers) {
    for (int i = 0; i < kWakesPerTask; ++i) {
      const uint64_t wanted = asleep_ & ((uint64_t{1} << helpers) - 1), first = wanted & -wanted;
      if (wanted == 0) return;
      if ((asleep_.fetch_and(~first) & first) == 0) continue;
      std::atomic<int>& alarm = helpers_[std::countr_zero(first)].alarm;
      ++alarm;
      wake_sleeper(alarm);
    }
  }

  // A helper that has lost its core in a task would hold up the caller for a time slice. So it gets the caller's core
  // while that sleeps.
  void lend_core_during(const auto& sleep) {
    const std::unique_lock lock(placing_, std::try_to_lock);
    std::vector<pthread_t> moved;
    for (size_t i = 0; lock && i < threads_.size(); ++i) {
      if (helpers_[i].is_in_task && !is_running(threads_[i])) moved.push_back(threads_[i]);
    }
    cpu_set_t own{};
    CPU_SET(sched_getcpu(), &own);
    for (const pthread_t thread : moved) pthread_setaffinity_np(thread, sizeof(own), &own);
    sleep();
    for (const pthread_t thread : moved) pthread_setaffinity_np(thread, sizeof(cores_), &cores_);
  }

 private:
  struct alignas(kCacheLine) Helper {
    std::atomic<int> alarm;
    std::atomic<bool> is_in_task;
  };

  // Linux likes to wake a thread on its waker's core, so the helpers keep off that of one caller.
  void prepare(int helpers, bool is_first_caller) {
    const std::unique_lock lock(placing_, std::try_to_lock);
    if (!lock) return;
    size_t placed = threads_.size();
    while (std::ssize(threads_) < helpers && start_helper()) continue;
    cpu_set_t cores = allowed_cores();
    const int avoided = is_first_caller ? sched_getcpu() : avoided_core_;
    if (CPU_COUNT(&cores) > 1) CPU_CLR(avoided, &cores);
    if (!CPU_EQUAL(&cores, &cores_)) placed = 0;
    for (; placed < threads_.size(); ++placed) pthread_setaffinity_np(threads_[placed], sizeof(cores), &cores);
    cores_ = cores;
    avoided_core_ = avoided;
  }

  // It inherits a mask that leaves the program's signals to the program's threads. Faults stay with their thread.
  bool start_helper() {
    sigset_t blocked, earlier;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
    bool has_started = true;
    try {
      std::thread helper(&Pool::help, this, threads_.size());
      threads_.push_back(helper.native_handle());
      pthread_setname_np(threads_.back(), "gemscopy");
      helper.detach();
    } catch (const std::system_error&) {
      has_started = false;  // the caller does more of the work
    }
    pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
    return has_started;
  }

  bool run_one(Helper& self) {
    return std::ranges::any_of(boards_, [&](Board& board) {
      const int helpers = board.helpers;
      const bool has_run = &self - helpers_.data() < helpers && board.run_one([&](bool more_remain) {
        self.is_in_task = true;
        if (more_remain) wake_some(helpers);
      });
      if (has_run) self.is_in_task = false;
      return has_run;
    });
  }

  [[noreturn]] void help(int number) {
    std::fesetenv(FE_DFL_ENV);  // the thread that started it may have been flushing denormals
    Helper& self = helpers_[number];
    while (true) {
      while (spin_until(kHelperSpin, [&] { return run_one(self); })) continue;
      // If it misses work that is offered just now, the next claim of a task wakes it.
      const int rung = self.alarm;
      asleep_ |= uint64_t{1} << number;
      while (self.alarm == rung) sleep_while_equal(self.alarm, rung);
    }
  }

  std::array<Board, kBoards> boards_;
  std::atomic<uint64_t> asleep_;  // a bit for each helper
  std::array<Helper, Team::kMostThreads> helpers_;
  std::mutex placing_;  // never waited for. It guards the rest
  std::vector<pthread_t> threads_;
  cpu_set_t cores_{};
  int avoided_core_ = -1;
};

}  // namespace

Team::Team(int threads, Task task)
    : task_(std::move(task)),
      board_(threads > 1 ? Pool::get().take_board(std::min(threads, kMostThreads) - 1) : nullptr) {
  if (board_ == nullptr) board_ = (own_board_ = std::make_unique<Board>()).get();
  board_->task = &task_;
}

Team::~Team() {
  for (Board::Batch& batch : board_->batches) batch.unfinished -= batch.unclaimed.exchange(0);
  sleep_until([&] { return std::ranges::all_of(board_->batches, [](auto& batch) { return batch.unfinished == 0; }); });
  board_->helpers = 0;
  board_->error = nullptr;
  board_->is_failing = board_->has_failed = false;
  board_->is_taken = false;
}

void Team::offer(int batch, int tasks) {
  Board::Batch& offered = board_->batches[batch];
  offered.tasks = tasks;
  offered.unfinished = tasks;
  offered.unclaimed = tasks;
}

bool Team::work() {
  return board_->run_one([&](bool more_remain) {
    if (const int helpers = board_->helpers; more_remain && helpers > 0) Pool::get().wake_some(helpers);
  });
}

bool Team::is_done(int batch) const {
  const bool has_ended = board_->batches[batch].unfinished == 0;
  if (board_->has_failed) std::rethrow_exception(board_->error);
  return has_ended;
}

void Team::sleep_until(const std::function<bool()>& condition) {
  for (int ended = board_->ended_batches; !condition(); ended = board_->ended_batches) {
    board_->caller_sleeps = true;
    Pool::get().lend_core_during([&] { sleep_while_equal(board_->ended_batches, ended); });
    board_->caller_sleeps = false;
  }
}

bool spin_until(std::chrono::microseconds limit, const std::function<bool()>& condition) {
  for (const Clock::time_point end = Clock::now() + limit; !condition(); pause_core()) {
    if (Clock::now() > end) return false;
  }
  return true;
}

}  // namespace gemscopy::cpu
